// The package as a user gets it: packed, and installed outside the checkout.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { beforeAll, expect, test } from 'vitest';

import { ROUNDING } from './models.ts';
import { modernNode } from './modern_node.ts';
import { scratchFolder } from './scratch_folder.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const app = scratchFolder();

function write(name: string, content: string | Uint8Array) {
  writeFileSync(path.join(app, name), content);
}

function execute(command: string, ...args: string[]): string {
  return execFileSync(command, args, { cwd: app, encoding: 'utf8', stdio: 'pipe' });
}

const IMPORTS = {
  mjs: `import { InferenceSession, Tensor } from 'twinfer';
        import { runTraced } from 'twinfer/experimental';`,
  cjs: `const { InferenceSession, Tensor } = require('twinfer');
        const { runTraced } = require('twinfer/experimental');`,
};

const ROUND_BOTH_WAYS = `
  async function round(reproducible) {
    const session = await InferenceSession.create('rounding.onnx', { reproducible });
    const x = new Tensor('float32', ${JSON.stringify(ROUNDING.x)}, [1, 2]);
    const { outputs } = await runTraced(session, { x });
    return { arithmetic: session.arithmetic, y: outputs.y.data[0] };
  }
  Promise.all([round(false), round(true)]).then((both) => console.log(JSON.stringify(both)));`;

beforeAll(() => {
  write('package.json', '{}');
  write('rounding.onnx', ROUNDING.model);
  write('round.mjs', IMPORTS.mjs + ROUND_BOTH_WAYS);
  write('round.cjs', IMPORTS.cjs + ROUND_BOTH_WAYS);
  const tarball = execute('npm', 'pack', '--silent', '--ignore-scripts', ROOT).trim();
  execute('npm', 'install', '--offline', '--no-audit', '--no-fund', `./${tarball}`);
});

test.each(['round.mjs', 'round.cjs'])('%s rounds as its sessions say they do', (script) => {
  const [byDefault, reproducible] = JSON.parse(execute(process.execPath, script));
  expect([ROUNDING.fused, ROUNDING.unfused]).toContainEqual(byDefault);
  expect(reproducible).toEqual(ROUNDING.unfused);
});

test('a Node with relaxed SIMD fuses by default', () => {
  const both = JSON.parse(execute(modernNode(), 'round.mjs'));
  expect(both).toEqual([ROUNDING.fused, ROUNDING.unfused]);
});

test.skipIf(process.arch !== 'x64')('relaxed SIMD that does not fuse is passed over', () => {
  const both = JSON.parse(execute(modernNode(), '--no-enable-fma3', 'round.mjs'));
  expect(both).toEqual([ROUNDING.unfused, ROUNDING.unfused]);
});

test('a start that fails names the file, and can be tried again', () => {
  write(
    'retry.mjs',
    `${IMPORTS.mjs}
    import { readFileSync, writeFileSync } from 'node:fs';
    const file = 'node_modules/twinfer/dist/twinfer.wasm';
    const intact = readFileSync(file);
    const create = () => InferenceSession.create('rounding.onnx', { reproducible: true, intraOpNumThreads: 1 });
    writeFileSync(file, intact.subarray(0, 100));
    console.log(await create().catch((error) => error.message));
    writeFileSync(file, intact);
    console.log((await create()).inputNames.join());`,
  );
  expect(execute(process.execPath, 'retry.mjs')).toMatch(/^cannot start .*twinfer\.wasm.*\nx\n$/);
});

test.each([
  ['nodenext', 'typed.mts'],
  ['node16', 'typed.cts'],
  ['preserve', 'typed.ts'],
])('the types resolve under --module %s', (module, file) => {
  write(
    file,
    `${IMPORTS.mjs}
    export async function use(options: InferenceSession.SessionOptions): Promise<Tensor.Type[]> {
      const session = await InferenceSession.create('rounding.onnx', options);
      const x = new Tensor(Float32Array.of(1, 2), [1, 2]);
      const floats: Float32Array = x.data;
      // @ts-expect-error: int64 data is a BigInt64Array.
      const wide: Float32Array = new Tensor('int64', [1]).data;
      const outputs: Record<string, Tensor> = await session.run({ x });
      const { steps } = await runTraced(session, { x }, ['y']);
      return Object.values(outputs).map((output) => output.type);
    }`,
  );
  const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(
    execute(
      process.execPath,
      tsc,
      '--noEmit',
      '--strict',
      '--skipDefaultLibCheck',
      '--module',
      module,
      file,
    ),
  ).toBe('');
});
