import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { InferenceSession, type Bindings } from 'twinfer';
import { expect, test } from 'vitest';

import {
  CACHE,
  CHAIN,
  FEEDS,
  floats,
  indices,
  lookup,
  SUM,
  SUM_AND_PRODUCT,
} from '../support/models.ts';
import { watchMemories } from '../support/wasm_memories.ts';

const MEGABYTE = 2 ** 20;

const memories = watchMemories();
const create = (model: Uint8Array) => InferenceSession.create(model, { reproducible: true });
const session = await create(SUM_AND_PRODUCT);
const memory = memories[0]!;

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

/** One collection may not do: V8's compiler thread can hold an object for as long as it works. */
async function untilCollected(dropped: WeakRef<object>) {
  do {
    // Making or reading a WeakRef keeps its object until the next task.
    await setTimeout();
    collectGarbage();
    await setTimeout();
  } while (dropped.deref());
}

function tableOf(megabytes: number): Uint8Array {
  return lookup(new Float32Array((megabytes * MEGABYTE) / 4).fill(3));
}

/** A leak shows only once it outgrows what is free, so this repeats until it would fill memory. */
async function expectFlat(bytesAtStake: number, action: () => Promise<unknown>) {
  // A finalizer may run a round late.
  for (let round = 0; round < 3; round++) await action();
  const before = memory.buffer.byteLength;
  for (let leaked = 0; leaked < before; leaked += bytesAtStake) await action();
  expect(memory.buffer.byteLength).toBe(before);
}

// First, while the memory is too small to hide a leak.
test('memory is flat over 10,000 runs and 200 loads', async () => {
  const work = async () => {
    await using loaded = await create(CHAIN.model);
    for (let run = 0; run < 50; run++) await loaded.run(CHAIN.feeds);
  };
  await work();
  const before = memory.buffer.byteLength;
  for (let load = 0; load < 200; load++) await work();
  expect(memory.buffer.byteLength).toBe(before);
});

test('runs leak nothing', async () => {
  const a = floats(Array<number>(2 ** 16).fill(1), [2 ** 15, 2]);
  await expectFlat(a.data.byteLength, () => session.run({ ...FEEDS, a }));
});

test('failed runs leak nothing', async () => {
  const table = await create(lookup(Float32Array.of(1)));
  const feeds = indices(...Array<number>(200).fill(9));
  await expectFlat(feeds.index.data.byteLength, () => table.run(feeds).catch(() => undefined));
  await expect(table.run(feeds)).rejects.toMatchObject({ code: 'invalid_input' });
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
});

test('release frees a model', async () => {
  const model = tableOf(2);
  await expectFlat(model.length, async () => (await create(model)).release());
});

test('the garbage collector frees a model that was never released', async () => {
  const model = tableOf(1);
  const drop = async () => new WeakRef(await create(model));
  await expectFlat(model.length, async () => untilCollected(await drop()));
});

test.each<[string, (bindings: WeakRef<Bindings>, owner: InferenceSession) => Promise<unknown>]>([
  ['their release', (bindings) => bindings.deref()!.release()],
  ["their session's release", (_, owner) => owner.release()],
  ['the garbage collector', untilCollected],
])('bindings are freed by %s', async (_, end) => {
  const a = { ...FEEDS.a, data: new Float32Array(MEGABYTE / 4), dims: [MEGABYTE / 8, 2] };
  const owners: InferenceSession[] = [];
  const bind = async (owner: InferenceSession) => {
    const bindings = await owner.createBindings();
    await bindings.set('a', a);
    return new WeakRef(bindings);
  };
  await expectFlat(MEGABYTE, async () => {
    const owner = await create(SUM_AND_PRODUCT);
    owners.push(owner);
    await end(await bind(owner), owner);
  });
});

// These two come last, because the others take longer the larger the memory is.
test('wasm memory holds the weights, but never the file as well', async () => {
  const table = await create(tableOf(96));
  expect(await table.run(indices(-1))).toMatchObject({ y: floats([3]) });
  expect(memory.buffer.byteLength).toBeLessThan(1.5 * 96 * MEGABYTE);
});

test('a cache that is fed back grows in place', async () => {
  // So large that a second copy of it could not fit in what is free.
  const length = memory.buffer.byteLength / 8;
  const bindings = await (await create(CACHE)).createBindings();
  await bindings.feedBack('present', 'past');
  const past = { ...FEEDS.a, data: new Float32Array(2 * length), dims: [2, length] };
  await bindings.run({ past, token: floats([1, 2], [2, 1]), ...indices(length) });
  const before = memory.buffer.byteLength;
  for (let step = 0; step < 3; step++) {
    expect(await bindings.run()).toMatchObject({ picked: floats([1, 2], [2, 1]) });
  }
  expect(memory.buffer.byteLength).toBe(before);
});
