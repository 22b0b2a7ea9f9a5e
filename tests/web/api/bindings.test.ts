import { env, InferenceSession, type Bindings } from 'twinfer';
import { afterEach, describe, expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { CACHE, FEEDS, floats, indices, PRODUCT, SUM, SUM_AND_PRODUCT } from '../support/models.ts';

const session = await InferenceSession.create(SUM_AND_PRODUCT);
const decoder = await InferenceSession.create(CACHE);

afterEach(() => {
  env.queue.maxQueued = Infinity;
});

test('bindings keep their inputs, and hold copies both ways', async () => {
  const bindings = await session.createBindings();
  const b = floats([10, 100]);
  await bindings.set('b', b);
  b.data.fill(0);
  expect(await bindings.run({ a: FEEDS.a })).toMatchObject({ sum: SUM, product: PRODUCT });
  (await bindings.get('sum')).data.fill(0 as never);
  expect(await bindings.get('sum')).toMatchObject(SUM);
  expect(await bindings.get('b')).toMatchObject(FEEDS.b);
  expect(await bindings.run()).toMatchObject({ sum: SUM });
});

test('an output that is fed back is the next input, and stays inside unless fetched', async () => {
  const [bindings, other] = [await session.createBindings(), await session.createBindings()];
  await Promise.all([bindings.feedBack('sum', 'a'), other.feedBack('product', 'a')]);
  const first = await Promise.all([bindings.run(FEEDS), other.run(FEEDS)]);
  expect(first.map(Object.keys)).toEqual([['product'], ['sum']]);
  await bindings.run({}, ['product']);
  expect(await bindings.run({}, ['sum'])).toMatchObject({
    sum: floats([31, 302, 33, 304], [2, 2]),
  });
  expect(await other.get('a')).toMatchObject(PRODUCT);
});

describe('a cache', () => {
  const step = (token: number, index = 0) => ({
    token: floats([token, -token], [2, 1]),
    ...indices(index),
  });

  async function afterFourSteps(): Promise<Bindings> {
    const bindings = await decoder.createBindings();
    await bindings.set('past', floats([], [2, 0]));
    await bindings.feedBack('present', 'past');
    for (const token of [1, 2, 3, 4]) await bindings.run(step(token));
    return bindings;
  }

  test.each<[string, (bindings: Bindings) => Promise<unknown>]>([
    ['invalid_input', (bindings) => bindings.run(step(9, 99))],
    [
      'cancelled',
      (bindings) => {
        const controller = new AbortController();
        const run = bindings.run(step(9), { signal: controller.signal });
        controller.abort();
        return run;
      },
    ],
    [
      'queue_full',
      (bindings) => {
        env.queue.maxQueued = 0;
        return Promise.all([session.run(FEEDS), bindings.run(step(9))]);
      },
    ],
  ])('is as it was after a run that ends in %s', async (code, fail) => {
    const bindings = await afterFourSteps();
    await expect(fail(bindings)).rejects.toMatchObject({ code });
    env.queue.maxQueued = Infinity;
    expect(await bindings.run(step(5, 3))).toMatchObject({ picked: floats([4, -4], [2, 1]) });
    expect(await bindings.get('past')).toMatchObject(
      floats([1, 2, 3, 4, 5, -1, -2, -3, -4, -5], [2, 5]),
    );
  });

  test('starts again when it is set', async () => {
    const bindings = await afterFourSteps();
    await bindings.run({ ...step(7), past: floats([], [2, 0]) });
    expect(await bindings.get('present')).toMatchObject(floats([7, -7], [2, 1]));
  });
});

describe('an initializer that the model lists as an input', () => {
  const model = buildModel({
    inputs: [{ name: 'x' }, { name: 'gain', shape: [1] }],
    outputs: [{ name: 'y' }, { name: 'gain' }],
    initializers: { gain: floats([2]) },
    nodes: [{ op: 'Mul', inputs: ['x', 'gain'], outputs: ['y'] }],
  });
  const x = floats([3]);
  const gain = floats([5]);

  test('is overridden by a feed for one run, and by bindings for all of theirs', async () => {
    const scaled = await InferenceSession.create(model);
    const bindings = await scaled.createBindings();
    await bindings.set('gain', gain);
    expect(await scaled.run({ x, gain })).toMatchObject({ y: floats([15]), gain });
    expect(await scaled.run({ x })).toMatchObject({ y: floats([6]), gain: floats([2]) });
    expect(await bindings.run({ x })).toMatchObject({ y: floats([15]) });
  });

  test('is a constant without overridableInitializers', async () => {
    const fixed = await InferenceSession.create(model, { overridableInitializers: false });
    await expect(fixed.run({ x, gain })).rejects.toMatchObject({ code: 'invalid_input' });
    expect(await fixed.run({ x })).toMatchObject({ y: floats([6]) });
  });
});

test.each<[string, (bindings: Bindings) => Promise<unknown>, RegExp]>([
  ['invalid_input', (bindings) => bindings.set('c', FEEDS.b), /no input "c"/],
  ['invalid_input', (bindings) => bindings.set('sum', SUM), /"sum" is an output/],
  ['invalid_input', (bindings) => bindings.set('b', floats([1])), /"b" has shape \[1\]/],
  ['invalid_input', (bindings) => bindings.run(), /"a" is missing/],
  ['invalid_argument', (bindings) => bindings.get('sum'), /"sum" has not been computed/],
  ['invalid_argument', (bindings) => bindings.get(0 as never), /name .* not Number/],
  ['invalid_argument', (bindings) => bindings.feedBack('a', 'sum'), /cannot feed .*"a" back/],
])('%s, case %#, names the cause and spoils nothing', async (code, call, message) => {
  const bindings = await session.createBindings();
  await expect(call(bindings)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
  expect(await bindings.run(FEEDS)).toMatchObject({ sum: SUM, product: PRODUCT });
});

test('bindings are busy while they have a run, and release waits for it', async () => {
  const bindings = await session.createBindings();
  const results = await Promise.allSettled([
    bindings.run(FEEDS),
    bindings.run(FEEDS),
    bindings.set('b', floats([0, 0])),
    bindings.get('a'),
    bindings.feedBack('sum', 'a'),
    bindings.release(),
    bindings.get('a'),
  ]);
  expect(results).toMatchObject([
    { value: { sum: SUM } },
    ...Array(4).fill({ reason: { code: 'busy' } }),
    { status: 'fulfilled' },
    { reason: { code: 'invalid_argument', message: 'the bindings are released' } },
  ]);
});

test("a session's release waits for its bindings' runs, and releases them too", async () => {
  const loaded = await InferenceSession.create(SUM_AND_PRODUCT);
  const [running, idle] = [await loaded.createBindings(), await loaded.createBindings()];
  const run = running.run(FEEDS);
  await loaded.release();
  expect(await run).toMatchObject({ sum: SUM });
  await expect(idle.run(FEEDS)).rejects.toThrow('the session is released');
  await expect(loaded.createBindings()).rejects.toThrow('the session is released');
  await idle.release();
});
