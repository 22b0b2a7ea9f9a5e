// The equality suite notices a difference of one bit, and points at its source.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { afterAll, expect, test } from 'vitest';

import { readCase, type Case } from '../../../harness/case_folder.ts';
import { writeNpy, type PlainTensor } from '../../../harness/npy.ts';
import { buildModel, type NodeDescription } from '../../../harness/onnx_builder.ts';
import { Baselines } from './baselines.ts';
import { findDivergence, findMismatch, finish } from './mismatch.ts';
import { cliTarget, NATIVE_CLI } from './runners/cli.ts';
import { nodeTarget } from './runners/node.ts';
import type { Arithmetic, Target } from './runners/target.ts';

const scratch = mkdtempSync(path.join(tmpdir(), 'twinfer-mismatch-'));
const native = cliTarget({ name: 'native', cli: NATIVE_CLI });
const node = nodeTarget('wasm', process.execPath, ['unfused']);

afterAll(async () => {
  await node.close();
  rmSync(scratch, { recursive: true });
});

const pairs = (...values: number[]): PlainTensor => ({
  type: 'float32',
  data: Float32Array.from(values),
  dims: [values.length / 2, 2],
});

function writeCase(
  nodes: NodeDescription[],
  weights: PlainTensor,
  samples: Record<string, PlainTensor>,
): Case {
  const folder = mkdtempSync(path.join(scratch, 'case-'));
  const model = buildModel({
    inputs: [{ name: 'x', shape: ['batch', 2] }],
    outputs: [{ name: 'y' }],
    initializers: { weights },
    nodes,
  });
  writeFileSync(path.join(folder, 'model.onnx'), model);
  for (const [name, x] of Object.entries(samples)) {
    const inputs = path.join(folder, 'samples', name, 'inputs');
    mkdirSync(inputs, { recursive: true });
    writeNpy(path.join(inputs, 'x.npy'), x);
  }
  return readCase(folder);
}

const CHAIN: NodeDescription[] = [
  { name: 'before', op: 'Abs', inputs: ['x'], outputs: ['a'] },
  { name: 'culprit', op: 'MatMul', inputs: ['a', 'weights'], outputs: ['b'] },
  { name: 'after', op: 'Concat', inputs: ['b', 'b'], outputs: ['y'], attributes: { axis: 1 } },
];

function run(target: Target, testCase: Case, arithmetic: Arithmetic = 'unfused') {
  return finish({ target, testCase, backend: 'cpu', arithmetic, threads: 1 });
}

test('a difference in the last bit names its node, its targets and its element', async () => {
  const chainWith = (weight: number) =>
    writeCase(CHAIN, pairs(1, 0, 0, weight), { only: pairs(1, 1) });
  const plain = await run(native, chainWith(1));
  expect(await findMismatch(plain, await run(node, chainWith(1)))).toBeUndefined();

  const mismatch = await findMismatch(plain, await run(node, chainWith(1 + 2 ** -23)));
  expect(mismatch).toContain('native (unfused, 1 thread) and wasm (unfused, 1 thread) differ');
  expect(mismatch).toContain('the first node that differs is "culprit"');
  expect(mismatch).toContain(
    'output "y" has 1 (0x3f800000) against 1.0000001192092896 (0x3f800001) at index 1',
  );
});

test('the two arithmetics part at the first multiply-add', async ({ skip }) => {
  skip(!native.arithmetics.includes('fused'), 'this CPU has no fused multiply-add');
  // The square of this needs 25 bits, so -1 + its square shows whether the product was rounded.
  const factor = 1 + 2 ** -12;
  const testCase = writeCase(CHAIN, pairs(-1, 0, factor, 0), { only: pairs(1, factor) });
  const mismatch = await findMismatch(
    await run(native, testCase, 'fused'),
    await run(native, testCase),
  );
  expect(mismatch).toContain('the first node that differs is "culprit"');
});

test('a model that mixes its rows fails the batch check', async () => {
  const softmaxOver = (axis: number) =>
    writeCase([{ op: 'Softmax', inputs: ['x'], outputs: ['y'], attributes: { axis } }], pairs(), {
      batch: pairs(1, 2, 3, 5, 8, 13),
      row: pairs(3, 5),
    });
  const baselines = new Baselines([native]);
  await baselines.expectSameBits(await run(native, softmaxOver(1)));
  await expect(baselines.expectSameBits(await run(native, softmaxOver(0)))).rejects.toThrow(
    'a row of a batch differs',
  );
});

test('a target that runs with other settings than were asked for is an error', async () => {
  const target = cliTarget({ name: 'native', cli: NATIVE_CLI, chooses: 'simd128' });
  const testCase = writeCase(CHAIN, pairs(1, 0, 0, 1), { only: pairs(1, 1) });
  await expect(run(target, testCase)).rejects.toThrow('not cpu, simd128, unfused');
});

test('plans that differ are told apart from values that differ', () => {
  const step = (node: string) => ({ node, op: 'Relu', shape: '[2]', fingerprint: '0' });
  expect(findDivergence([step('a')], [step('a')])).toBeUndefined();
  expect(findDivergence([step('a')], [step('a'), step('b')])).toBe(
    'the plans differ at step 1: nothing against "b" (Relu [2])',
  );
});
