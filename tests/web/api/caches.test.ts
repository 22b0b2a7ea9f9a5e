// Outputs that are fed back through plain `run`, whatever the caller does with them in between.
import { InferenceSession, Tensor } from 'twinfer';
import { describe, expect, test } from 'vitest';

import { buildModel, type NodeDescription } from '../../../harness/onnx_builder.ts';
import { integers } from '../../../harness/tensors.ts';
import { floats, indices } from '../support/models.ts';

const FEATURES = 8;
const WINDOW = 5;
const NAMES = ['key', 'value'];

/** Two heads, with every feature of a token equal to its number, and negated in the second head. */
function cacheOf(tokens: number[], length = tokens.length) {
  const head = (sign: number) =>
    Array.from(
      { length: length * FEATURES },
      (_, i) => sign * (tokens[Math.floor(i / FEATURES)] ?? 0) + 0,
    );
  return floats([...head(1), ...head(-1)], [1, 2, length, FEATURES]);
}

function decoder(nodes: NodeDescription[]) {
  return buildModel({
    inputs: [
      { name: 'token', shape: [1, 2, 1, FEATURES] },
      ...NAMES.map((name) => ({ name: `past_${name}`, shape: [1, 2, 'length', FEATURES] })),
      { name: 'last', type: 'int32', shape: [1] },
      { name: 'total', type: 'int32', shape: [] },
      { name: 'index', type: 'int64', shape: [1] },
    ],
    outputs: ['mean', 'picked', ...NAMES].map((name) => ({ name })),
    initializers: { flat: integers([1, 1, -1], [3]) },
    nodes: [
      ...nodes,
      { op: 'Gather', inputs: ['mean', 'index'], outputs: ['picked'], attributes: { axis: 0 } },
    ],
  });
}

/** The queries are zeros, so each result is the mean of the values. */
function grouped(attributes = {}) {
  return decoder([
    { op: 'Reshape', inputs: ['token', 'flat'], outputs: ['new'] },
    { op: 'Sub', inputs: ['new', 'new'], outputs: ['query'] },
    {
      op: 'GroupQueryAttention',
      domain: 'com.microsoft',
      inputs: ['query', 'new', 'new', 'past_key', 'past_value', 'last', 'total'],
      outputs: ['mean', ...NAMES],
      attributes: { num_heads: 2, kv_num_heads: 2, ...attributes },
    },
  ]);
}

const LONG_HAND = decoder([
  ...NAMES.map((name) => ({
    op: 'Concat',
    inputs: [`past_${name}`, 'token'],
    outputs: [name],
    attributes: { axis: 2 },
  })),
  { op: 'Sub', inputs: ['token', 'token'], outputs: ['query'] },
  { op: 'Transpose', inputs: ['key'], outputs: ['turned'], attributes: { perm: [0, 1, 3, 2] } },
  { op: 'MatMul', inputs: ['query', 'turned'], outputs: ['scores'] },
  { op: 'Softmax', inputs: ['scores'], outputs: ['weights'] },
  { op: 'MatMul', inputs: ['weights', 'value'], outputs: ['mean'] },
]);

interface Step {
  key: Tensor;
  value: Tensor;
  mean: number;
  count: number;
}

function start(length = 0): Step {
  const { data, dims } = cacheOf([], length);
  return { key: new Tensor(data, dims), value: new Tensor(data, dims), mean: NaN, count: 0 };
}

function stepper(session: InferenceSession) {
  const step = async (past: Step, token: number, index = 0): Promise<Step> => {
    const { key, value, mean } = await session.run({
      token: cacheOf([token]),
      past_key: past.key,
      past_value: past.value,
      last: new Tensor('int32', [past.count]),
      total: new Tensor('int32', [past.count + 1], []),
      ...indices(index),
    });
    return { key: key!, value: value!, mean: Number(mean!.data[0]), count: past.count + 1 };
  };
  const steps = async (past: Step, tokens: number[]) => {
    const all = [past];
    for (const token of tokens) all.push(await step(all.at(-1)!, token));
    return all;
  };
  return { step, steps, after: async (tokens: number[]) => (await steps(start(), tokens)).at(-1)! };
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

describe.for([false, true])('with worker: %s', (worker) => {
  describe.for([
    ['GroupQueryAttention', grouped()],
    ['long-hand attention', LONG_HAND],
  ] as const)('the cache of %s', async ([, model]) => {
    const session = await InferenceSession.create(model, { worker });
    const { step, steps, after } = stepper(session);

    test('can be read at any time, from any step', async () => {
      const all = await steps(start(), upTo(100));
      expect(all[100]!.mean).toBeCloseTo(50.5, 3);
      for (const count of [100, 1, 37, 99]) {
        expect(all[count]!.key).toMatchObject(cacheOf(upTo(count)));
        expect(all[count]!.value).toMatchObject(cacheOf(upTo(count)));
      }
    });

    test('takes only its new token in each step', async () => {
      const before = process.memoryUsage().arrayBuffers;
      const all = await steps(start(), upTo(1000));
      // Whole, they would take 64 MB.
      expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(8e6);
      expect(all[1000]!.value).toMatchObject(cacheOf(upTo(1000)));
    });

    test.for(['data', 'cpuData'] as const)('can be changed through %s', async (field) => {
      const third = await after([1, 2, 3]);
      const fourth = await step(third, 4);
      third.value[field].fill(11 as never, 0, FEATURES);
      expect((await step(third, 4)).mean).toBeCloseTo(5);
      expect((await step(fourth, 5)).value).toMatchObject(cacheOf(upTo(5)));
    });

    test('can be fed twice, in turn or at once', async () => {
      const third = await after([1, 2, 3]);
      const branches = [await step(third, 6), await step(third, 10)];
      branches.push(...(await Promise.all([step(branches[0]!, 3), step(branches[0]!, 8)])));
      const means = branches.map(({ mean }) => Math.round(100 * mean) / 100);
      expect(means).toEqual([3, 4, 3, 4]);
      expect(branches[1]!.key).toMatchObject(cacheOf([1, 2, 3, 10]));
      expect(branches[2]!.key).toMatchObject(cacheOf([1, 2, 3, 6, 3]));
      expect(branches[3]!.key).toMatchObject(cacheOf([1, 2, 3, 6, 8]));
    });

    test('can be fed to another input, or to another session', async () => {
      const third = await after([1, 2, 3]);
      const swapped = await step({ ...third, key: third.value, value: third.value }, 4);
      expect(swapped.key).toMatchObject(cacheOf(upTo(4)));
      const other = await InferenceSession.create(model, { worker: !worker });
      expect((await stepper(other).step(third, 6)).mean).toBeCloseTo(3);
    });

    test('outlives a run that fails, many other runs, and its session', async () => {
      const brief = await InferenceSession.create(model, { worker });
      const { step, after } = stepper(brief);
      const third = await after([1, 2, 3]);
      await expect(step(third, 9, 7)).rejects.toThrow('index 7 is out of range');
      const fourth = await step(third, 4);
      await after(upTo(40));
      const fifth = await step(fourth, 5);
      await brief.release();
      expect(structuredClone(fifth.key)).toMatchObject(cacheOf(upTo(5)));
    });

    test('is refused once it is disposed, or its dims no longer fit', async () => {
      const [one, other] = [await after([1, 2]), await after([1, 2])];
      one.key.dispose();
      await expect(step(one, 3)).rejects.toThrow('the tensor is disposed');
      other.key.dims = [1, 2, 3, FEATURES];
      await expect(step(other, 3)).rejects.toThrow('need 48 elements');
    });
  });

  test('a cache of fixed length fills up, and a window slides', async () => {
    const fixed = stepper(await InferenceSession.create(grouped(), { worker }));
    const filled = await fixed.steps(start(6), upTo(4));
    expect(filled[4]!.key).toMatchObject(cacheOf(upTo(4), 6));
    expect(filled[3]!.key).toMatchObject(cacheOf(upTo(3), 6));

    const model = grouped({ sliding_window_cache: 1, local_window_size: WINDOW });
    const sliding = stepper(await InferenceSession.create(model, { worker }));
    const all = await sliding.steps(start(WINDOW), upTo(60));
    expect(all[60]!.mean).toBeCloseTo(58);
    for (const count of [3, 5, 6, 23, 60])
      expect(all[count]!.value).toMatchObject(cacheOf(upTo(count).slice(-WINDOW), WINDOW));
  });

  test('a large output that is fed again and again can still be changed', async () => {
    const model = buildModel({
      inputs: [{ name: 'x', shape: ['count'] }],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Neg', inputs: ['x'], outputs: ['y'] }],
    });
    const session = await InferenceSession.create(model, { worker });
    const x = (await session.run({ x: new Tensor(new Float32Array(300_000).fill(1)) })).y!;
    const last = async () => (await session.run({ x })).y!.data.at(-1);
    for (let run = 0; run < 4; run++) expect(await last()).toBe(1);
    x.data.fill(7 as never);
    expect(await last()).toBe(-7);
  });
});
