// A session in a worker passes the tests of one on the caller's thread, and these of its own.
import { availableParallelism } from 'node:os';
import { setImmediate as nextTask } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { env, InferenceSession, Tensor } from 'twinfer';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';

import {
  FEEDS,
  floats,
  indices,
  lookup,
  rotations,
  SUM,
  SUM_AND_PRODUCT,
} from '../support/models.ts';

env.wasm.proxy = true;

describe('as a session', () => import('../api/session.test.ts').then());
describe('in its errors', () => import('../api/errors.test.ts').then());
describe('with bindings', () => import('../api/bindings.test.ts').then());
describe('in its reports', () => import('../api/reports.test.ts').then());
describe('with external data', () => import('../api/external_data.test.ts').then());
describe('while it loads', () => import('../api/load_control.test.ts').then());

const small = await InferenceSession.create(SUM_AND_PRODUCT);

test('proxy puts a session in a worker, unless its own option says otherwise', async () => {
  const here = await InferenceSession.create(SUM_AND_PRODUCT, { worker: false });
  expect([small.worker, here.worker]).toEqual([true, false]);
});

test("the caller's arrays stay intact, however large", async () => {
  // The model is copied in several blocks.
  const table = Float32Array.from({ length: 3_000_000 }, (_, index) => index);
  const model = lookup(table);
  const { length } = model;
  const session = await InferenceSession.create(model);
  const wanted = Array.from({ length: 30_000 }, (_, index) => 100 * index);
  const feeds = indices(...wanted);
  expect((await session.run(feeds)).y?.data).toEqual(Float32Array.from(wanted));
  expect([model.length, feeds.index.data.length]).toEqual([length, wanted.length]);
});

test('one large array may feed two runs, and feeds are copied at the call', async () => {
  const a = new Tensor(new Float32Array(2 ** 16).fill(3), [2 ** 15, 2]);
  const b = Float32Array.of(1, 1);
  const runs = [1, 2].map(() => small.run({ a, b: new Tensor(b) }, ['sum']));
  b.fill(NaN);
  for (const { sum } of await Promise.all(runs))
    expect(new Set(sum?.data as never)).toEqual(new Set([4]));
});

test('runs that are asked for together go by priority', async () => {
  const order: number[] = [];
  const start = (priority: number) =>
    small.run(FEEDS, { priority }).then(() => order.push(priority));
  await Promise.all([0, 2, -1, 1].map(start));
  expect(order).toEqual([2, 1, 0, -1]);
});

describe('a loop of short runs', () => {
  async function expectSum(rows: number, value: number) {
    const a = new Tensor(new Float32Array(2 * rows).fill(value), [rows, 2]);
    const { sum } = await small.run({ ...FEEDS, a }, ['sum']);
    if (sum?.dims[0] !== rows || sum.data.at(-1) !== value + 100)
      expect.fail(`run ${String(value)}`);
  }

  test.runIf(availableParallelism() > 1)('skips messages, but lets the loop turn', async () => {
    const posted = vi.spyOn(Worker.prototype, 'postMessage');
    onTestFinished(() => posted.mockRestore());
    let runs = 0;
    while (runs - posted.mock.calls.length < 10) await expectSum(1, runs++);
    let hasTurned = false;
    setImmediate(() => (hasTurned = true));
    while (!hasTurned) await expectSum(1, runs++);
  });

  test('keeps its order among calls too large to skip them, and errors', async () => {
    const bindings = await small.createBindings();
    for (let run = 0; run < 300; run++) {
      await expectSum(run % 7 === 0 ? 10_000 : 1, run);
      void bindings.set('a', new Tensor(new Float32Array(20_000).fill(-1), [10_000, 2]));
      await Promise.resolve();
      void bindings.set('a', floats([run, run], [1, 2]));
      expect((await bindings.get('a')).data[0]).toBe(run);
      await expect(small.run({ 入力: FEEDS.a })).rejects.toThrow('"入力"');
    }
  });
});

describe('a run that is under way', async () => {
  // With so many rows it would take minutes.
  const session = await InferenceSession.create(rotations(256, 5000).model);
  const endless = { x0: { ...floats([]), data: new Float32Array(2 ** 20), dims: [2 ** 12, 256] } };
  const CANCELLED = { name: 'AbortError', code: 'cancelled' };

  async function untilUnderWay() {
    await nextTask();
    expect(await env.queue.counters()).toMatchObject({ outstanding: 1 });
  }

  afterEach(async () => {
    expect(await small.run(FEEDS)).toMatchObject({ sum: SUM });
  });

  test('is cancelled by its signal', async () => {
    const controller = new AbortController();
    const run = session.run(endless, { signal: controller.signal });
    await untilUnderWay();
    controller.abort('enough');
    await expect(run).rejects.toMatchObject({ ...CANCELLED, cause: 'enough' });
  });

  test('is cancelled by terminate', async () => {
    const options = { terminate: false };
    const run = session.run(endless, options);
    await untilUnderWay();
    options.terminate = true;
    await expect(run).rejects.toMatchObject(CANCELLED);
  });
});
