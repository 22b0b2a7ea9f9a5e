// A prepared model gives the bits of the original, and is one file for every target.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { afterAll, describe, expect, test } from 'vitest';

import { generatedCases, type Case } from '../../harness/case_folder.ts';
import { bytesOf } from '../../harness/npy.ts';
import { AARCH64_CLI, cliTarget, NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import { nodeTarget } from '../targets/equality/runners/node.ts';
import { runSamples, type Target } from '../targets/equality/runners/target.ts';

const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-prepared-'));
const native = cliTarget({ name: 'native', cli: NATIVE_CLI });
const node = nodeTarget('Node', process.execPath, ['unfused']);
afterAll(async () => {
  await node.close();
  rmSync(folder, { recursive: true });
});

async function bitsOf(target: Target, testCase: Case) {
  const run = { target, testCase, backend: 'cpu', arithmetic: 'unfused', threads: 1 } as const;
  return (await runSamples(run)).map(({ outputs }) =>
    Object.entries(outputs).map(([name, tensor]) => [
      name,
      tensor.dims,
      bytesOf(tensor).toString('base64'),
    ]),
  );
}

describe.for(generatedCases('bundled'))('$name', (original) => {
  const model = path.join(folder, `${original.name}.onnx`);

  test('gives the same bits once prepared, natively and in wasm', async () => {
    execFileSync(NATIVE_CLI, ['prepare', original.model, '-o', model]);
    const expected = await bitsOf(native, original);
    expect(await bitsOf(native, { ...original, model })).toEqual(expected);
    expect(await bitsOf(node, { ...original, model })).toEqual(expected);
  });
});

test('aarch64 prepares the same file', () => {
  const original = generatedCases('single').find(({ name }) => name.startsWith('attention.'));
  const words = (name: string) => ['prepare', original?.model ?? '', '-o', path.join(folder, name)];
  execFileSync(NATIVE_CLI, words('native.onnx'));
  execFileSync('qemu-aarch64', [AARCH64_CLI, ...words('aarch64.onnx')]);
  expect(readFileSync(path.join(folder, 'aarch64.onnx'))).toEqual(
    readFileSync(path.join(folder, 'native.onnx')),
  );
});
