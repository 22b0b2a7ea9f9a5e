import fs from 'node:fs';
import path from 'node:path';

import { afterEach, expect, test, vi } from 'vitest';

import { freshPackage } from '../support/fresh_package.ts';
import { indices, lookup } from '../support/models.ts';
import { scratchFolder } from '../support/scratch_folder.ts';

const folder = scratchFolder();
const [file, next] = [path.join(folder, 'model.onnx'), path.join(folder, 'next.onnx')];

afterEach(() => vi.restoreAllMocks());

/** Calls `meanwhile` after the first read of a table of ones. The next version has twos. */
function loadWith(meanwhile: () => void) {
  fs.writeFileSync(file, lookup(new Float32Array(2 ** 20).fill(1)));
  fs.writeFileSync(next, lookup(new Float32Array(2 ** 20).fill(2)));
  const { readSync } = fs;
  vi.spyOn(fs, 'readSync')
    .mockImplementationOnce(readSync)
    .mockImplementationOnce((...args) => {
      meanwhile();
      return readSync(...args);
    });
  return freshPackage().InferenceSession.create(file);
}

test('a file that is rewritten while it loads is an error', async () => {
  await expect(loadWith(() => fs.copyFileSync(next, file))).rejects.toMatchObject({
    code: 'io',
    message: expect.stringMatching(/model\.onnx.*changed while it was being read/),
  });
});

test('one that is replaced by renaming loads as it was', async () => {
  await using session = await loadWith(() => fs.renameSync(next, file));
  expect(fs.existsSync(next)).toBe(false);
  expect((await session.run(indices(0, 2 ** 20 - 1))).y?.data).toEqual(Float32Array.of(1, 1));
});
