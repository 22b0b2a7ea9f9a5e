import { InferenceSession } from 'twinfer';
import { expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { floats, indices, lookup } from '../support/models.ts';

const MEGABYTE = 2 ** 20;

/** Each output is the largest of 2^20 inputs. */
const WIDE_POOL = buildModel({
  inputs: [{ name: 'x', shape: [1, 1, 'length'] }],
  outputs: [{ name: 'y' }],
  nodes: [
    { op: 'MaxPool', inputs: ['x'], outputs: ['y'], attributes: { kernel_shape: [2 ** 20] } },
  ],
});
const ramp = (length: number) => ({ x: floats([...Array(length).keys()], [1, 1, length]) });

test.each([1, 2])(
  'timeLimit stops a node that would take minutes, on %i threads',
  async (threads) => {
    const options = { timeLimit: 2000, intraOpNumThreads: threads };
    await using session = await InferenceSession.create(WIDE_POOL, options);
    await expect(session.run(ramp(2 ** 21))).rejects.toMatchObject({
      code: 'limit_exceeded',
      message: expect.stringMatching(/the time limit of 2000 ms has passed/) as string,
    });
    expect((await session.run(ramp(2 ** 20))).y!.data).toEqual(Float32Array.of(2 ** 20 - 1));
  },
);

test('memoryLimit refuses a model whose weights are larger', async () => {
  const model = lookup(new Float32Array(MEGABYTE).fill(3));
  await expect(InferenceSession.create(model, { memoryLimit: MEGABYTE })).rejects.toMatchObject({
    code: 'limit_exceeded',
  });
  await using session = await InferenceSession.create(model, { memoryLimit: 16 * MEGABYTE });
  expect(Object.values(await session.run(indices(5)))[0]!.data).toEqual(Float32Array.of(3));
});

test.each([{ timeLimit: -1 }, { memoryLimit: 0.5 }])('refuses %o', async (options) => {
  await expect(InferenceSession.create(WIDE_POOL, options)).rejects.toThrow(/a whole number/);
});
