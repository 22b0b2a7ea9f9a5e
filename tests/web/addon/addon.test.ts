// What is particular to the addon. tests/web/api runs on it too.
import { setImmediate as nextTask } from 'node:timers/promises';

import { env, InferenceSession } from 'twinfer';
import { afterEach, describe, expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import {
  CHAIN,
  FEEDS,
  floats,
  LOOPS,
  RUNNING_TOTAL,
  SUM,
  SUM_AND_PRODUCT,
} from '../support/models.ts';
import { runScript } from '../support/node_script.ts';

const CANCELLED = { name: 'AbortError', code: 'cancelled' };
const NEGATE = buildModel({
  inputs: [{ name: 'x', shape: ['length'] }],
  outputs: [{ name: 'y' }],
  nodes: [{ op: 'Neg', inputs: ['x'], outputs: ['y'] }],
});

// Each of their runs takes every core, so they take turns.
const ON_THREADS = { worker: true };
const loops = await InferenceSession.create(LOOPS.model, ON_THREADS);
const chain = await InferenceSession.create(CHAIN.model, ON_THREADS);

/** Holds the queue until it is called, which waits for the cancellation. */
async function occupy(session = loops) {
  const controller = new AbortController();
  const endless = session.run(LOOPS.feeds(2 ** 50), { signal: controller.signal });
  await nextTask();
  return () => {
    controller.abort();
    return expect(endless).rejects.toMatchObject(CANCELLED);
  };
}

afterEach(async () => {
  env.queue.maxQueued = Infinity;
  expect(await env.queue.counters()).toMatchObject({ outstanding: 0 });
});

test.for([
  [undefined, 'native'],
  [['cpu'], 'native'],
  [['cpu', 'wasm'], 'native'],
  [['reference'], 'native'],
  [['wasm'], 'wasm'],
  [['reference', 'wasm'], 'wasm'],
] as const)('the providers %j choose %s', async ([executionProviders, engine]) => {
  await using session = await InferenceSession.create(SUM_AND_PRODUCT, { executionProviders });
  expect(session.engine).toBe(engine);
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
});

describe('the queue of its threads', () => {
  test('goes by priority, and then by arrival', async () => {
    const free = await occupy();
    const order: string[] = [];
    const runs = [];
    for (const [label, priority] of Object.entries({ low: -1, a: 0, high: 5, b: 0 })) {
      runs.push(chain.run(CHAIN.feeds, { priority }).then(() => order.push(label)));
      await nextTask();
    }
    await Promise.all([free(), ...runs]);
    expect(order).toEqual(['high', 'a', 'b', 'low']);
  });

  test('drops a waiting run that is cancelled, refuses one too many, and counts them', async () => {
    const before = await env.queue.counters();
    const free = await occupy();
    env.queue.maxQueued = 1;
    const options = { terminate: false };
    const waiting = chain.run(CHAIN.feeds, options);
    await nextTask();
    await expect(chain.run(CHAIN.feeds)).rejects.toMatchObject({ code: 'queue_full' });
    options.terminate = true;
    const next = chain.run(CHAIN.feeds);
    await expect(waiting).rejects.toMatchObject(CANCELLED);
    await free();
    expect(await next).toMatchObject(CHAIN.outputs);
    expect(await env.queue.counters()).toMatchObject({
      refused: before.refused + 1,
      cancelled: before.cancelled + 2,
      succeeded: before.succeeded + 1,
    });
  });

  test('runs sessions of one thread side by side', async ({ skip }) => {
    skip(loops.threads < 2);
    await using alone = await InferenceSession.create(LOOPS.model, { intraOpNumThreads: 1 });
    const free = await occupy(alone);
    expect(await alone.run(LOOPS.feeds(3))).toMatchObject({ y: floats([10]) });
    await free();
  });

  test('leaves the bindings of a cancelled run usable', async () => {
    await using bindings = await loops.createBindings();
    const endless = bindings.run(LOOPS.feeds(2 ** 50), { signal: AbortSignal.timeout(20) });
    await expect(endless).rejects.toMatchObject(CANCELLED);
    expect(await bindings.run({ turns: LOOPS.feeds(3).turns })).toMatchObject({ y: floats([10]) });
  });
});

test('a run that has always been short can still be stopped when it is not', async () => {
  await using session = await InferenceSession.create(LOOPS.model);
  for (let run = 0; run < 20; run++) await session.run(LOOPS.feeds(1));
  await (
    await occupy(session)
  )();
});

test('a stateful stream whose runs nobody awaits reads no stale state', async () => {
  await using session = await InferenceSession.create(RUNNING_TOTAL);
  let state: InferenceSession.FeedsType[string] = floats([0]);
  const hear = async () => {
    state = (await session.run({ frame: floats([1]), state })).next!;
  };
  await Promise.all(Array.from({ length: 50 }, () => nextTask().then(hear)));
  expect([session.engine, session.worker, state.data[0]]).toEqual(['native', false, 50]);
});

test.for([3, 2 ** 20])('an output of %i elements is an ordinary array', async (length) => {
  const session = await InferenceSession.create(NEGATE);
  const run = async (value: number) => {
    const data = new Float32Array(length).fill(value);
    const running = session.run({ x: { type: 'float32', data, dims: [length] } });
    data.fill(NaN);
    return (await running).y!.data as Float32Array<ArrayBuffer>;
  };
  const [first, second] = [await run(1), await run(2)];
  await session.release();
  const moved = structuredClone(first, { transfer: [first.buffer] });
  expect([first.length, moved.length, second.length]).toEqual([0, length, length]);
  expect([new Set(moved), new Set(second)]).toEqual([new Set([-1]), new Set([-2])]);
});

describe('an endless run', () => {
  const START = `
    const { InferenceSession, Tensor } = await import('twinfer');
    const session = await InferenceSession.create(Uint8Array.of(${LOOPS.model.join()}));
    void session.run({ turns: new Tensor('int64', [2 ** 50], []), x: new Tensor('float32', [1]) });
    await new Promise((resolve) => setTimeout(resolve, 20));`;

  test('does not hold up process.exit', async () => {
    const { stdout } = await runScript(`${START} console.log(session.engine); process.exit();`);
    expect(stdout).toBe('native\n');
  });

  test('ends with the worker that asked for it', async () => {
    const inWorker = `(async () => { ${START} require('worker_threads').parentPort.postMessage(session.engine); })()`;
    const { stdout, stderr } = await runScript(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      for (const _ of [1, 2, 3]) {
        const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
        console.log(...(await once(worker, 'message')));
        await worker.terminate();
      }`);
    expect({ stdout, stderr }).toEqual({ stdout: 'native\n'.repeat(3), stderr: '' });
  });
});
