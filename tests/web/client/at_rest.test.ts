// What a process holds while its sessions are idle, and after they are released.
import { writeFileSync } from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { lookup, rotations } from '../support/models.ts';
import { runScript } from '../support/node_script.ts';
import { scratchFolder } from '../support/scratch_folder.ts';

const TABLE_BYTES = 96 * 2 ** 20;

const folder = scratchFolder();
function saved(name: string, model: Uint8Array): string {
  writeFileSync(path.join(folder, name), model);
  return JSON.stringify(path.join(folder, name));
}
const table = saved('table.onnx', lookup(new Float32Array(TABLE_BYTES / 4).fill(3)));
const products = saved('products.onnx', rotations(192, 4).model);

describe.each([
  { worker: false, intraOpNumThreads: 1 },
  { worker: false, intraOpNumThreads: 2 },
  { worker: true, intraOpNumThreads: 2 },
])('with %j', (options) => {
  const START = `
    import { setTimeout } from 'node:timers/promises';
    import { InferenceSession, Tensor } from 'twinfer';
    const create = (model) => InferenceSession.create(model, ${JSON.stringify(options)});
    async function until(condition) {
      for (let tries = 0; tries < 300; tries++) {
        if (await condition()) return true;
        await setTimeout(20);
      }
      return false;
    }`;

  test('an idle session comes to use no CPU, and lets Node exit', async () => {
    const { stdout } = await runScript(`${START}
      globalThis.session = await create(${products});
      await session.run({ x0: new Tensor(new Float32Array(192 * 192), [192, 192]) });
      console.log(await until(async () => {
        const before = process.cpuUsage();
        await setTimeout(100);
        const { user, system } = process.cpuUsage(before);
        return user + system < 3000;
      }));`);
    expect(stdout).toBe('true\n');
  });

  test('memory returns to the system after the last release, and a new session runs', async () => {
    const { stdout } = await runScript(`${START}
      const session = await create(${table});
      const loaded = process.memoryUsage.rss();
      await session.release();
      const hasReturned = await until(() => process.memoryUsage.rss() < loaded - ${String(0.9 * TABLE_BYTES)});
      const { y } = await (await create(${table})).run({ index: new Tensor('int64', [7]) });
      console.log(hasReturned, y.data[0], session.inputNames[0]);`);
    expect(stdout).toBe('true 3 index\n');
  });

  test("it returns though a failed run's error is kept", async () => {
    const { stdout } = await runScript(`${START}
      const session = await create(${table});
      const feeds = [{ index: new Tensor('int64', [-1e9]) }, { unknown: new Tensor('int64', [0]) }];
      const errors = await Promise.all(feeds.map((each) => session.run(each).catch((error) => error)));
      const loaded = process.memoryUsage.rss();
      await session.release();
      const hasReturned = await until(() => process.memoryUsage.rss() < loaded - ${String(0.9 * TABLE_BYTES)});
      console.log(hasReturned, errors.every((error) => error.stack.includes(error.message)));`);
    expect(stdout).toBe('true true\n');
  });
});
