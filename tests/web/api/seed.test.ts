import { InferenceSession } from 'twinfer';
import { expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';

const NOISE = buildModel({
  inputs: [],
  outputs: [{ name: 'y' }],
  nodes: [{ op: 'RandomNormal', inputs: [], outputs: ['y'], attributes: { shape: [8] } }],
});

async function twoRuns(options: InferenceSession.SessionOptions = {}): Promise<string[]> {
  await using session = await InferenceSession.create(NOISE, options);
  const runs = await Promise.all([session.run({}), session.run({})]);
  return runs.map(({ y }) => String(y?.data));
}

test('each run of each session draws afresh', async () => {
  const choices = [{}, {}, { worker: true }, { seed: 1 }, { seed: 2 ** 32 + 1 }];
  expect(new Set((await Promise.all(choices.map(twoRuns))).flat()).size).toBe(2 * choices.length);
});

test("a seed, or reproducible, fixes a session's nth run", async () => {
  expect(await twoRuns({ seed: 5, worker: true })).toEqual(await twoRuns({ seed: 5 }));
  expect(await twoRuns({ reproducible: true })).toEqual(await twoRuns({ seed: 0 }));
});

test.for([-1, 0.5, '3'])('a seed cannot be %j', async (seed) => {
  await expect(twoRuns({ seed: seed as number })).rejects.toThrow(/seed must be a whole number/);
});
