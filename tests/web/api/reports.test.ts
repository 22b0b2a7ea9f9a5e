import { InferenceSession } from 'twinfer';
import { describe, expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { FEEDS, floats, lookup, SUM, SUM_AND_PRODUCT } from '../support/models.ts';
import { splitModel } from '../support/split_model.ts';

describe('a profile', () => {
  async function eventsOf(session: InferenceSession) {
    return (JSON.parse(await session.endProfiling()) as { traceEvents: object[] }).traceEvents;
  }
  const timed = { ph: 'X', ts: expect.any(Number), dur: expect.any(Number), tid: 1 };
  const ADDER = { ...timed, name: 'adder', cat: 'Add' };
  const MULTIPLIER = { ...timed, name: 'multiplier', cat: 'Mul' };

  test('has each node that ran between its start and its end', async () => {
    const session = await InferenceSession.create(SUM_AND_PRODUCT);
    await session.run(FEEDS);
    session.startProfiling();
    expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
    await (await session.createBindings()).run(FEEDS, ['product']);
    expect(await eventsOf(session)).toMatchObject([ADDER, MULTIPLIER, MULTIPLIER]);
    await session.run(FEEDS);
    expect(await eventsOf(session)).toEqual([]);
  });

  test('starts at load with enableProfiling, and a second start keeps it', async () => {
    const session = await InferenceSession.create(SUM_AND_PRODUCT, { enableProfiling: true });
    await session.run(FEEDS, ['sum']);
    session.startProfiling();
    expect(await eventsOf(session)).toMatchObject([ADDER]);
  });
});

describe('memory', () => {
  // Between the two nodes lies a tensor of length x length.
  const model = buildModel({
    inputs: [
      { name: 'column', shape: [1, 'length', 1] },
      { name: 'row', shape: [1, 1, 'length'] },
    ],
    outputs: [{ name: 'y' }],
    nodes: [
      { op: 'Add', inputs: ['column', 'row'], outputs: ['square'] },
      { op: 'ReduceMax', inputs: ['square'], outputs: ['y'], attributes: { keepdims: 0 } },
    ],
  });
  async function memoryAfterRun(session: InferenceSession, length: number) {
    const values = Array.from({ length }, (_, index) => index);
    const feeds = { column: floats(values, [1, length, 1]), row: floats(values, [1, 1, length]) };
    expect(await session.run(feeds)).toMatchObject({ y: floats([2 * (length - 1)], []) });
    return session.memory();
  }

  test('counts the weights', async () => {
    const session = await InferenceSession.create(lookup(new Float32Array(4096)));
    expect(await session.memory()).toMatchObject({ weightBytes: 4 * 4096, arenaBytes: 0 });
  });

  test("holds a convolution's weights at their own size without winograd", async () => {
    const w = floats(Array<number>(32 * 32 * 9).fill(1), [32, 32, 3, 3]);
    const convolution = buildModel({
      inputs: [{ name: 'x', shape: [1, 32, 8, 8] }],
      outputs: [{ name: 'y' }],
      initializers: { w },
      nodes: [{ op: 'Conv', inputs: ['x', 'w'], outputs: ['y'] }],
    });
    const growth = async (options: InferenceSession.SessionOptions) => {
      const { weightBytes } = await (await InferenceSession.create(convolution, options)).memory();
      return Math.round(weightBytes / w.data.byteLength);
    };
    // F(4,3) turns 3 x 3 taps into 6 x 6.
    expect([await growth({}), await growth({ winograd: false })]).toEqual([4, 1]);
  });

  test.each(['offset', 'blob'] as const)('grows with the input, by %s', async (planner) => {
    const session = await InferenceSession.create(model, { planner });
    expect((await memoryAfterRun(session, 8)).arenaBytes).toBeLessThan(4 * 64 * 64);
    const { arenaBytes, peakLiveBytes } = await memoryAfterRun(session, 64);
    expect(peakLiveBytes).toBe(4 * 64 * 64);
    expect(arenaBytes).toBeGreaterThanOrEqual(peakLiveBytes);
  });

  test('is planned once with maxSequenceLength', async () => {
    const session = await InferenceSession.create(model, { maxSequenceLength: 64 });
    const { arenaBytes, scratchBytes } = await session.memory();
    expect(arenaBytes).toBeGreaterThanOrEqual(4 * 64 * 64);
    for (const length of [1, 33, 64]) {
      expect(await memoryAfterRun(session, length)).toMatchObject({
        arenaBytes,
        scratchBytes,
      });
    }
  });
});

test("a session has its model's metadata, whose keys stay text", async () => {
  const properties = { ['__proto__']: 'a\nä', labels: '' };
  const nodes = [{ op: 'Neg', inputs: ['x'], outputs: ['y'] }];
  const model = buildModel({
    inputs: [{ name: 'x' }],
    outputs: [{ name: 'y' }],
    nodes,
    properties,
  });
  const { modelMetadata } = await InferenceSession.create(model);
  expect([...modelMetadata.properties]).toEqual(Object.entries(properties));
});

test('assignments say which node went where', async () => {
  const model = buildModel({
    inputs: [{ name: 'x', shape: [1, 2] }],
    outputs: [{ name: 'y' }],
    initializers: { w: floats([1, 2, 3, 4], [2, 2]) },
    nodes: [
      { op: 'MatMul', name: 'tuned', inputs: ['x', 'w'], outputs: ['product'] },
      { op: 'Hardmax', name: 'rare', inputs: ['product'], outputs: ['y'] },
    ],
  });
  const assign = async (provider: string) =>
    (await InferenceSession.create(model, { executionProviders: [provider] })).assignments();
  expect(await assign('cpu')).toMatchObject([
    { node: 'tuned', backend: 'cpu', refusals: [], isSlow: false },
    { node: 'rare', op: 'Hardmax', backend: 'reference', refusals: [expect.any(String)] },
  ]);
  expect((await assign('reference')).map(({ backend }) => backend)).not.toContain('cpu');
});

describe('check', () => {
  test('lists every node that cannot run', async () => {
    const model = buildModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'y' }],
      nodes: [
        { op: 'Twist', name: 'first', inputs: ['x'], outputs: ['a'] },
        { op: 'Relu', inputs: ['a'], outputs: ['b'] },
        { op: 'Shout', name: 'last', inputs: ['b'], outputs: ['y'] },
      ],
    });
    expect(await InferenceSession.check(model)).toEqual([
      { node: 'first', op: 'Twist', reason: expect.stringMatching(/not supported/) },
      { node: 'last', op: 'Shout', reason: expect.stringMatching(/not supported/) },
    ]);
  });

  test('needs no external data', async () => {
    expect(await InferenceSession.check(splitModel())).toEqual([]);
  });

  test('refuses what is not a model', async () => {
    const checking = InferenceSession.check(new Uint8Array());
    await expect(checking).rejects.toMatchObject({ code: 'invalid_model' });
  });
});
