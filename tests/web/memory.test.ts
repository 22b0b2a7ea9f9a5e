import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { InferenceSession } from 'twinfer';
import { expect, test, vi } from 'vitest';

import { FEEDS, floats, indices, lookup, SUM, SUM_AND_PRODUCT } from './models.ts';

const MEGABYTE = 2 ** 20;

// The package hides its instance, so this catches it as it is made.
const instantiate = vi.spyOn(WebAssembly, 'instantiate');
const create = (model: Uint8Array) => InferenceSession.create(model, { reproducible: true });
const session = await create(SUM_AND_PRODUCT);
const instance = (await instantiate.mock.results[0]!.value) as WebAssembly.Instance;
const memory = Object.values(instance.exports).find((item) => item instanceof WebAssembly.Memory)!;

function tableOf(megabytes: number): Uint8Array {
  return lookup(new Float32Array((megabytes * MEGABYTE) / 4).fill(3));
}

/** A leak shows only once it outgrows what is free, so this repeats until it would fill memory. */
async function expectFlat(bytesAtStake: number, action: () => Promise<unknown>) {
  await action();
  const before = memory.buffer.byteLength;
  for (let leaked = 0; leaked < before; leaked += bytesAtStake) await action();
  expect(memory.buffer.byteLength).toBe(before);
}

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
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc') as () => void;
  const model = tableOf(1);
  await expectFlat(model.length, async () => {
    await create(model);
    collectGarbage();
    await setTimeout();
  });
});

// Last, because the others take longer the larger the memory is.
test('wasm memory holds the weights, but never the file as well', async () => {
  const table = await create(tableOf(96));
  expect(await table.run(indices(-1))).toMatchObject({ y: floats([3]) });
  expect(memory.buffer.byteLength).toBeLessThan(1.5 * 96 * MEGABYTE);
});
