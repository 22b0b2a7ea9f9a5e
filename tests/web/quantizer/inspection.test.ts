import { memoryPlan, outline } from 'twinfer/experimental';
import { expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { DIGITS } from '../support/digit_samples.ts';
import { splitModel } from '../support/split_model.ts';

test('outline counts what the file has, before any fusing', async () => {
  const { operators, parameters } = await outline(DIGITS);
  const counts = Object.fromEntries(operators.map(({ op, nodes }) => [op, nodes]));
  expect(counts).toEqual({ Conv: 2, Relu: 2, MaxPool: 2, Flatten: 1, Gemm: 1, Softmax: 1 });
  expect(parameters).toBe(16 * 9 + 16 + 32 * 16 * 9 + 32 + 10 * 128 + 10);
});

test('outline needs no external data', async () => {
  expect((await outline(splitModel())).parameters).toBe(4);
});

test('memoryPlan gives each inner tensor a block, for as long as it is needed', async () => {
  const model = buildModel({
    inputs: [{ name: 'x', shape: ['n', 'n'] }],
    outputs: [{ name: 'y' }],
    nodes: [
      { op: 'MatMul', inputs: ['x', 'x'], outputs: ['a'] },
      { op: 'MatMul', inputs: ['a', 'x'], outputs: ['b'] },
      { op: 'MatMul', inputs: ['a', 'b'], outputs: ['y'] },
    ],
  });
  const x = { type: 'float32', dims: [16, 16], data: new Float32Array(256) };
  const { steps, blocks } = await memoryPlan(model, { x });
  expect(steps.map(({ node }) => node)).toEqual(['a', 'b', 'y']);
  expect(blocks).toMatchObject([
    { bytes: 1024, firstStep: 0, lastStep: 2 },
    { bytes: 1024, firstStep: 1, lastStep: 2 },
  ]);
  expect(Math.abs(blocks[0]!.offset - blocks[1]!.offset)).toBeGreaterThanOrEqual(1024);
  await expect(memoryPlan(model, {})).rejects.toMatchObject({ code: 'invalid_input' });
});
