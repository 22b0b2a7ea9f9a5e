// A worker or a helper thread may die. Its runs then fail, and the next session works.
import { setImmediate as nextTask } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';

import { afterEach, expect, test, vi } from 'vitest';

import { freshPackage } from '../support/fresh_package.ts';
import { FEEDS, LOOPS, rotations, SUM, SUM_AND_PRODUCT } from '../support/models.ts';
import { watchMemories } from '../support/wasm_memories.ts';

const INTERNAL = { code: 'internal' };

afterEach(() => vi.restoreAllMocks());

async function expectNextSessionToWork(
  twinfer: ReturnType<typeof freshPackage>,
  options: Record<string, unknown>,
) {
  await using session = await twinfer.InferenceSession.create(SUM_AND_PRODUCT, options);
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
}

test.for(['during a run', 'while it is idle'])('a worker exits %s', async (when) => {
  const twinfer = freshPackage();
  const options = { worker: true, intraOpNumThreads: 1 };
  const posted = vi.spyOn(Worker.prototype, 'postMessage');
  await using session = await twinfer.InferenceSession.create(LOOPS.model, options);
  const start = () => session.run(LOOPS.feeds(2 ** 50));
  const early = Promise.allSettled(when === 'during a run' ? [start(), start()] : []);
  await nextTask();
  await (posted.mock.contexts[0] as Worker).terminate();
  for (const result of await early) expect(result).toMatchObject({ reason: INTERNAL });
  await expect(start()).rejects.toMatchObject(INTERNAL);
  await expectNextSessionToWork(twinfer, options);
});

/** False if the blow fell between the helper's tasks, after which the caller works alone. */
async function failsOnceHelper(fate: string): Promise<boolean> {
  const twinfer = freshPackage();
  const memories = watchMemories();
  const posted = vi.spyOn(Worker.prototype, 'postMessage');
  // Under a time limit the caller's thread reads the clock in the middle of a node.
  const options = { intraOpNumThreads: 2, timeLimit: 3_600_000 };
  const { model, feeds } = rotations(768, 4);
  await using session = await twinfer.InferenceSession.create(model, options);
  // Only a task reaches this far down the helper's stack, which ends its record of 256 KB.
  const { helper } = posted.mock.calls[0]![0].calls[0][2] as { helper: number };
  const stack = new Uint8Array(memories[0]!.buffer, helper + 255 * 1024, 1024).fill(0);
  let isKilled = false;
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => {
    if (isKilled || stack.every((byte) => byte === 0)) return now();
    isKilled = fate === 'is killed';
    if (isKilled) void (posted.mock.contexts[0] as Worker).terminate();
    else stack.fill(0xff);
    return now();
  });
  const runs = await Promise.allSettled([session.run(feeds), session.run(feeds)]);
  vi.restoreAllMocks();
  if (runs[1].status === 'fulfilled') return false;
  expect(runs[1].reason).toMatchObject(INTERNAL);
  await expect(session.run(feeds)).rejects.toMatchObject(INTERNAL);
  await expectNextSessionToWork(twinfer, options);
  return true;
}

test.for(['is killed', 'traps'])('a helper %s in the middle of a node', async (fate) => {
  let tries = 0;
  while (!(await failsOnceHelper(fate))) expect(++tries).toBeLessThan(50);
});
