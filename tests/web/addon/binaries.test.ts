// The addons as they ship.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';

import { describe, expect, test } from 'vitest';

import { callSetup } from '../../../harness/setup_script.ts';
import { ROUNDING } from '../support/models.ts';

const DIST = fileURLToPath(new URL('../../../dist', import.meta.url));

describe.for([...new Set([process.arch, 'arm64'])])('for %s', (cpu) => {
  const file = path.join(DIST, `twinfer-linux-${cpu}.node`);
  const symbols = () =>
    execFileSync('readelf', ['--dyn-syms', '--wide', file], { encoding: 'utf8' })
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[4] === 'GLOBAL')
      .map((fields) => ({ name: fields[7]!, isNeeded: fields[6] === 'UND' }));

  test('is at most 2 MB gzipped', () => {
    expect(gzipSync(readFileSync(file)).length).toBeLessThanOrEqual(2_000_000);
  });

  test("needs only Node-API, and Debian 11's glibc and libgcc", () => {
    const isOld = /^(napi_\w+|.+@(GLIBC_2\.([12]?\d|3[01])|GCC_[34]\.\d)(\.\d+)?)$/;
    const needed = symbols().filter(({ isNeeded }) => isNeeded);
    expect(needed.length).toBeGreaterThan(50);
    expect(needed.filter(({ name }) => !isOld.test(name))).toEqual([]);
  });

  test('exports only its entries', () => {
    const exported = symbols().filter(({ isNeeded }) => !isNeeded);
    expect(exported.map(({ name }) => name).sort()).toEqual([
      'napi_register_module_v1',
      'node_api_module_get_api_version_v1',
    ]);
  });
});

test.runIf(process.env.TWINFER_FULL === '1')('that for arm64 runs under qemu', () => {
  const script = `
    const { InferenceSession, Tensor } = require(${JSON.stringify(path.join(DIST, 'node.cjs'))});
    const x = new Tensor('float32', ${JSON.stringify(ROUNDING.x)}, [1, 2]);
    async function round(reproducible) {
      const session = await InferenceSession.create(Uint8Array.of(${ROUNDING.model.join()}), { reproducible });
      return { arithmetic: session.arithmetic, y: (await session.run({ x })).y.data[0] };
    }
    Promise.all([round(false), round(true)]).then((both) => console.log(JSON.stringify(both)));`;
  // Without its compilers Node has no WebAssembly to fall back on.
  const node = [callSetup('aarch64_node'), '--jitless', '--eval', script];
  const printed = execFileSync('qemu-aarch64', ['-L', '/usr/aarch64-linux-gnu', ...node], {
    stdio: 'pipe',
  });
  expect(JSON.parse(String(printed))).toEqual([ROUNDING.fused, ROUNDING.unfused]);
});
