import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';

import { afterEach, describe, expect, test, vi } from 'vitest';

import { freshPackage } from '../support/fresh_package.ts';
import { rotations } from '../support/models.ts';
import { watchMemories } from '../support/wasm_memories.ts';

const { model, feeds, y } = rotations(192, 4);
const PAGES_IN_A_GIGABYTE = 2 ** 14;

async function createAndRun(options = {}, { InferenceSession } = freshPackage()) {
  const session = await InferenceSession.create(model, options);
  expect((await session.run(feeds)).y?.data).toEqual(y);
  return session;
}

afterEach(() => vi.restoreAllMocks());

test.each([
  [1, false],
  [2, false],
  [3, false],
  [3, true],
])('%i threads give the right answer, with worker: %s', async (threads, worker) => {
  await using session = await createAndRun({ intraOpNumThreads: threads, worker });
  expect(session).toMatchObject({ threads, worker });
});

test('the count comes from the option, then env, then the cores', async () => {
  const twinfer = freshPackage();
  const threadsWith = async (options = {}) => (await createAndRun(options, twinfer)).threads;
  expect(await threadsWith()).toBe(Math.min(availableParallelism(), 4));
  twinfer.env.wasm.numThreads = 3;
  expect(await threadsWith({ intraOpNumThreads: 0 })).toBe(3);
  expect(await threadsWith({ intraOpNumThreads: 1 })).toBe(1);
});

test('a helper takes part in a run', async () => {
  const memories = watchMemories();
  const posted = vi.spyOn(Worker.prototype, 'postMessage');
  await using session = await createAndRun({ intraOpNumThreads: 2 });
  // Only a task reaches this far down the helper's stack, which ends its record of 256 KB.
  const { helper } = posted.mock.calls[0]![0].calls[0][2] as { helper: number };
  const stack = () => new Uint8Array(memories[0]!.buffer, helper + 255 * 1024, 1024);
  stack().fill(0);
  await vi.waitFor(
    async () => {
      expect((await session.run(feeds)).y?.data).toEqual(y);
      expect(stack().some((byte) => byte !== 0)).toBe(true);
    },
    { timeout: 60_000 },
  );
});

describe('memory', () => {
  test.each([
    [1, ArrayBuffer],
    [2, SharedArrayBuffer],
  ])('for %i threads is in %o', async (threads, Kind) => {
    const memories = watchMemories();
    await createAndRun({ intraOpNumThreads: threads });
    expect(memories.map(({ buffer }) => buffer)).toEqual([expect.any(Kind)]);
  });

  test('gets a smaller maximum if a large one is refused, as on iOS', async () => {
    watchMemories(({ shared, maximum }) => shared === true && maximum! > PAGES_IN_A_GIGABYTE);
    expect(await createAndRun({ intraOpNumThreads: 2 })).toMatchObject({ threads: 2 });
  });

  test('that cannot be shared at all leaves one thread, in silence', async () => {
    const warn = vi.spyOn(console, 'warn');
    watchMemories(({ shared }) => shared === true);
    expect(await createAndRun({ intraOpNumThreads: 2 })).toMatchObject({ threads: 1 });
    expect(warn).not.toHaveBeenCalled();
  });

  test('that runs out is an error, and sessions old and new still run', async () => {
    const twinfer = freshPackage();
    watchMemories(({ maximum }) => maximum! > PAGES_IN_A_GIGABYTE / 4);
    await using session = await createAndRun({ intraOpNumThreads: 2 }, twinfer);
    const rows = 2 ** 28 / 4 / 192;
    const data = new Float32Array(192 * Math.ceil(rows));
    const tooMuch = { x0: { type: 'float32', data, dims: [Math.ceil(rows), 192] } };
    await expect(session.run(tooMuch)).rejects.toMatchObject({ code: 'out_of_memory' });
    expect((await session.run(feeds)).y?.data).toEqual(y);
    await createAndRun({ intraOpNumThreads: 2 }, twinfer);
  });

  test('is not taken by runs that wait', async () => {
    const memories = watchMemories();
    await using session = await createAndRun({ intraOpNumThreads: 1 });
    // The heap settles in the second run.
    await session.run(feeds);
    const before = memories[0]!.buffer.byteLength;
    const runs = Array.from({ length: 1000 }, async () => (await session.run(feeds)).y?.data[7]);
    expect(new Set(await Promise.all(runs))).toEqual(new Set([y[7]]));
    expect(memories[0]!.buffer.byteLength).toBe(before);
  });

  test('that is refused altogether is an error, and a later start succeeds', async () => {
    const twinfer = freshPackage();
    watchMemories(() => true);
    await expect(createAndRun({}, twinfer)).rejects.toMatchObject({ code: 'out_of_memory' });
    vi.restoreAllMocks();
    await createAndRun({}, twinfer);
  });
});
