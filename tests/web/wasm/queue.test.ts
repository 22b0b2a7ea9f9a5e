import { setImmediate as nextTask } from 'node:timers/promises';

import { env, InferenceSession } from 'twinfer';
import { afterEach, describe, expect, test, vi } from 'vitest';

import {
  CHAIN,
  FEEDS,
  floats,
  indices,
  lookup,
  LOOPS,
  RUNNING_TOTAL,
  SUM,
  SUM_AND_PRODUCT,
} from '../support/models.ts';

const small = await InferenceSession.create(SUM_AND_PRODUCT);
const chain = await InferenceSession.create(CHAIN.model);
const CANCELLED = { name: 'AbortError', code: 'cancelled' };

/** The engine then takes each node to last so long, however fast the machine is. */
function setNodeTime(milliseconds: number) {
  let now = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => (now += milliseconds));
}

async function tasksUntil(promise: Promise<unknown>): Promise<number> {
  let tasks = 0;
  const count = () => {
    tasks++;
    pending = setImmediate(count);
  };
  let pending = setImmediate(count);
  await promise;
  clearImmediate(pending);
  return tasks;
}

afterEach(async () => {
  vi.restoreAllMocks();
  env.queue.maxQueued = Infinity;
  expect(await env.queue.counters()).toMatchObject({ outstanding: 0 });
});

describe('the event loop', () => {
  test('is not waited for by a run that ends in its first slice', async () => {
    setNodeTime(0);
    // This one may pay for the runs before it.
    await chain.run(CHAIN.feeds);
    expect(await tasksUntil(chain.run(CHAIN.feeds))).toBe(0);
  });

  test('turns now and then in a loop that awaits short runs', async () => {
    setNodeTime(0.05);
    const loop = async () => {
      for (let run = 0; run < 1000; run++) await small.run(FEEDS);
    };
    expect(await tasksUntil(loop())).toSatisfy((tasks: number) => tasks >= 2 && tasks < 50);
  });

  test('turns during a long run, with no timer, and the answer is the same', async () => {
    setNodeTime(2);
    const timers = vi.spyOn(globalThis, 'setTimeout');
    const run = chain.run(CHAIN.feeds);
    expect(await tasksUntil(run)).toBeGreaterThanOrEqual(5);
    expect(timers).not.toHaveBeenCalled();
    expect(await run).toMatchObject(CHAIN.outputs);
  });

  test('may grow wasm memory, and change the feeds, while a run is paused', async () => {
    setNodeTime(2);
    const x0 = floats([3, 1], [1, 2]);
    const run = chain.run({ x0 });
    x0.data.fill(NaN);
    await nextTask();
    const large = await InferenceSession.create(lookup(new Float32Array(2 ** 23)));
    expect(await env.queue.counters()).toMatchObject({ outstanding: 1 });
    expect(await run).toMatchObject(CHAIN.outputs);
    await large.release();
  });
});

describe('a stream whose runs nobody awaits', () => {
  /** Each of the events, which are all due already, feeds the state that the last one left. */
  async function totalOfFrames(count: number): Promise<unknown> {
    await using session = await InferenceSession.create(RUNNING_TOTAL);
    let state: InferenceSession.FeedsType[string] = floats([0]);
    const hear = async () => {
      state = (await session.run({ frame: floats([1]), state })).next!;
    };
    await Promise.all(Array.from({ length: count }, () => nextTask().then(hear)));
    return state.data[0];
  }

  test('reads no stale state, however long the runs are', async () => {
    setNodeTime(100);
    expect(await totalOfFrames(50)).toBe(50);
  });

  test("reads none while another model's run is under way", async () => {
    await using loops = await InferenceSession.create(LOOPS.model);
    const controller = new AbortController();
    const endless = loops.run(LOOPS.feeds(2 ** 50), { signal: controller.signal });
    expect(await totalOfFrames(50)).toBe(50);
    controller.abort();
    await expect(endless).rejects.toMatchObject(CANCELLED);
  });
});

describe('priority', () => {
  function recorder() {
    const order: string[] = [];
    const start = (label: string, priority?: number) =>
      chain.run(CHAIN.feeds, { priority }).then(() => order.push(label));
    return { order, start };
  }

  test.each([0, 2])('is highest first, then by arrival, with nodes of %i ms', async (time) => {
    setNodeTime(time);
    const { order, start } = recorder();
    await Promise.all([start('low', -1), start('a'), start('high', 5), start('b', 0), start('c')]);
    expect(order).toEqual(['high', 'a', 'b', 'c', 'low']);
  });

  test('does not displace a run that is under way', async () => {
    setNodeTime(2);
    const { order, start } = recorder();
    const early = [start('under way'), start('waiting')];
    await nextTask();
    await Promise.all([...early, start('urgent', 2 ** 31 - 1)]);
    expect(order).toEqual(['under way', 'urgent', 'waiting']);
  });

  test.each<[unknown, RegExp]>([
    [{ priority: 0.5 }, /priority .* not 0\.5/],
    [{ priority: 2 ** 31 }, /priority must be a 32-bit integer/],
    [{ priority: 1n }, /priority .* not BigInt/],
    [{ signal: new AbortController() }, /signal must be an AbortSignal, not AbortController/],
    ['fast', /options must be an object, not String/],
  ])('and the other options are checked: %o', async (options, message) => {
    await expect(small.run(FEEDS, ['sum'], options as never)).rejects.toMatchObject({
      code: 'invalid_argument',
      message: expect.stringMatching(message),
    });
  });
});

describe('a signal', () => {
  test('that has aborted stops the run from starting, and gives its reason', async () => {
    const run = small.run(FEEDS, { signal: AbortSignal.abort('enough') });
    await expect(run).rejects.toMatchObject({ ...CANCELLED, cause: 'enough' });
  });

  test.each(['under way', 'waiting'])('cancels a run that is %s, and no other', async (which) => {
    setNodeTime(2);
    const controller = new AbortController();
    const earlier = which === 'waiting' ? [chain.run(CHAIN.feeds)] : [];
    const run = chain.run(CHAIN.feeds, { signal: controller.signal });
    const others = [...earlier, chain.run(CHAIN.feeds)];
    await nextTask();
    controller.abort();
    await expect(run).rejects.toMatchObject(CANCELLED);
    expect(await env.queue.counters()).toMatchObject({ outstanding: others.length });
    for (const other of others) expect(await other).toMatchObject(CHAIN.outputs);
  });

  test('makes room in a full queue at once', async () => {
    env.queue.maxQueued = 0;
    const controller = new AbortController();
    const stale = small.run(FEEDS, { signal: controller.signal });
    controller.abort();
    expect(await Promise.allSettled([stale, small.run(FEEDS)])).toMatchObject([
      { reason: CANCELLED },
      { value: { sum: SUM } },
    ]);
  });
});

describe.for([false, true])('a Loop, with worker: %s', (worker) => {
  test('is stopped by a signal, and its engine goes on', async () => {
    await using loops = await InferenceSession.create(LOOPS.model, { worker });
    await using other = await InferenceSession.create(SUM_AND_PRODUCT, { worker });
    const endless = loops.run(LOOPS.feeds(2 ** 50), { signal: AbortSignal.timeout(100) });
    const behind = other.run(FEEDS);
    await expect(endless).rejects.toMatchObject({ code: 'cancelled' });
    expect(await behind).toMatchObject({ sum: SUM });
    expect(await loops.run(LOOPS.feeds(3))).toMatchObject({ y: floats([10]) });
  });

  test('gives its answer, though it pauses between turns', async () => {
    await using loops = await InferenceSession.create(LOOPS.model, { worker });
    const run = loops.run(LOOPS.feeds(500));
    expect(await tasksUntil(run)).toBeGreaterThan(0);
    expect(await run).toMatchObject({ y: floats([250_001]) });
  });
});

test('terminate cancels the runs that share the options, before or after they start', async () => {
  setNodeTime(2);
  const options = { terminate: false };
  const runs = [chain.run(CHAIN.feeds, options), chain.run(CHAIN.feeds, options)];
  await nextTask();
  options.terminate = true;
  runs.push(chain.run(CHAIN.feeds, options));
  expect(await Promise.allSettled(runs)).toMatchObject(Array(3).fill({ reason: CANCELLED }));
});

describe('the limit', () => {
  test('refuses one more run, until there is room', async () => {
    env.queue.maxQueued = 2;
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => small.run(FEEDS)));
    const full = { code: 'queue_full', message: expect.stringMatching(/queue full.* 2 queued/) };
    expect(results).toMatchObject([...Array(3).fill({ value: { sum: SUM } }), { reason: full }]);
    expect(await small.run(FEEDS)).toMatchObject({ sum: SUM });
  });

  test('is off by default, as code written for onnxruntime expects', async () => {
    const outputs = await Promise.all(Array.from({ length: 3000 }, () => small.run(FEEDS)));
    expect(outputs.at(-1)).toMatchObject({ sum: SUM });
  });

  test.each([-1, 1.5, NaN, '3'])('cannot be %j', (count) => {
    expect(() => (env.queue.maxQueued = count as number)).toThrow(/maxQueued must be a whole/);
  });
});

test('the counters say how each run ended', async () => {
  const before = await env.queue.counters();
  const table = await InferenceSession.create(lookup(Float32Array.of(5)), {
    executionProviders: ['reference'],
  });
  env.queue.maxQueued = 3;
  const controller = new AbortController();
  const runs = [
    table.run(indices(0)),
    table.run(indices(9)),
    table.run(indices(0), { signal: controller.signal }),
    table.run(indices(0)),
    table.run(indices(0)),
  ];
  controller.abort();
  await Promise.allSettled(runs);
  expect(await env.queue.counters()).toEqual({
    sessions: before.sessions + 1,
    outstanding: 0,
    succeeded: before.succeeded + 2,
    failed: before.failed + 1,
    cancelled: before.cancelled + 1,
    refused: before.refused + 1,
  });
  await table.release();
  expect(await env.queue.counters()).toMatchObject({ sessions: before.sessions });
});

test('release refuses new runs, and waits for those that are outstanding', async () => {
  setNodeTime(2);
  const session = await InferenceSession.create(CHAIN.model);
  const ended: unknown[] = [];
  for (let i = 0; i < 2; i++) void session.run(CHAIN.feeds).then((out) => ended.push(out));
  const releases = [session.release(), session.release()];
  await expect(session.run(CHAIN.feeds)).rejects.toThrow('the session is released');
  await Promise.race(releases);
  expect(ended).toMatchObject([CHAIN.outputs, CHAIN.outputs]);
});
