import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

import * as ort from 'onnxruntime-web';
import { InferenceSession } from 'twinfer';
import { afterAll, describe, expect, test } from 'vitest';

import { serve } from '../../../harness/server.ts';
import { scratchFolder } from '../support/scratch_folder.ts';
import { SPLIT, splitModel } from '../support/split_model.ts';

const root = scratchFolder();
const server = await serve({ '/files': root });
afterAll(() => server.close());

function write(name: string, bytes: Uint8Array): string {
  const file = path.join(root, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, bytes);
  return file;
}

const scaleFile = write('scale.bin', SPLIT.scale);
const shiftFile = write('shift.bin', SPLIT.shift);
const shift = { path: 'shift.bin', data: SPLIT.shift };

async function expectToRun(loading: Promise<InferenceSession>) {
  expect(await (await loading).run(SPLIT.feeds)).toMatchObject(SPLIT.outputs);
}

function expectFailure(loading: Promise<unknown>, code: string, message: RegExp) {
  return expect(loading).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
}

describe('externalData', () => {
  const create = (...externalData: unknown[]) =>
    InferenceSession.create(splitModel(), { externalData: externalData as never });

  test('means what it does to onnxruntime-web', async () => {
    const externalData = [{ path: './scale.bin', data: SPLIT.scale }, shift];
    ort.env.wasm.numThreads = 1;
    const theirs = await ort.InferenceSession.create(splitModel(), { externalData });
    const { y } = await theirs.run({ x: new ort.Tensor(SPLIT.feeds.x.data) });
    expect(y?.data).toEqual(SPLIT.outputs.y.data);
    await expectToRun(create(...externalData));
  });

  test.each<[string, unknown]>([
    ['a subarray', Uint8Array.of(9, ...SPLIT.scale).subarray(1)],
    ['an ArrayBuffer', SPLIT.scale.buffer],
    ['a Blob', new Blob([SPLIT.scale])],
    ['a path', scaleFile],
    ['a file URL', pathToFileURL(scaleFile)],
    ['an HTTP URL', `${server.origin}/files/scale.bin`],
  ])('takes %s', async (_, data) => {
    await expectToRun(create({ path: 'scale.bin', data }, shift));
  });

  test('knows a bare path or URL by its file name, unless another entry has that', async () => {
    await expectToRun(create(scaleFile, `${server.origin}/files/shift.bin?download=1`));
    await expectToRun(create(scaleFile, write('stale/shift.bin', new Uint8Array(8)), shift));
  });

  test.each<[string, unknown[], string, RegExp]>([
    ['a file that is not given', [shift], 'io', /"scale\.bin" is missing/],
    [
      'a short file',
      [scaleFile, { ...shift, data: SPLIT.shift.subarray(1) }],
      'invalid_model',
      /"shift\.bin" is too short: it has 7 bytes/,
    ],
    [
      'a 404',
      [scaleFile, { ...shift, data: `${server.origin}/absent` }],
      'io',
      /"shift\.bin" from ".*absent".*404/,
    ],
    ['an entry without a path', [shift, { data: shiftFile }], 'invalid_argument', /Data\[1\]/],
    ['an entry without data', [{ path: 'a' }], 'invalid_argument', /Data\[0\]\.data must be/],
  ])('names %s', async (_, entries, code, message) => {
    await expectFailure(create(...entries), code, message);
  });

  test.runIf(process.platform === 'linux')('leaves no file open, even if one fails', async () => {
    const before = readdirSync('/proc/self/fd').length;
    for (let i = 0; i < 20; i++) {
      await expectToRun(create(scaleFile, shiftFile));
      await expectFailure(create(scaleFile, `${root}/absent`), 'io', /absent.*no such file/);
    }
    expect(readdirSync('/proc/self/fd').length).toBeLessThanOrEqual(before);
  });
});

describe('data beside a model that is given by path', () => {
  write('model/scale.bin', SPLIT.scale);
  write('model/deeper/..décalage.bin', SPLIT.shift);
  write('model/short.bin', SPLIT.shift.subarray(1));
  symlinkSync(shiftFile, path.join(root, 'model/link.bin'));
  const withShiftAt = (location: string, options = {}) =>
    InferenceSession.create(write('model/m.onnx', splitModel('scale.bin', location)), options);

  test('is found without the option', async () => {
    await expectToRun(withShiftAt('./deeper/..décalage.bin'));
  });

  test('gives way to the option', async () => {
    await expectToRun(
      withShiftAt('short.bin', { externalData: [{ ...shift, path: 'short.bin' }] }),
    );
  });

  test('may be linked into one other folder with the model, as download caches do', async () => {
    mkdirSync(path.join(root, 'snapshot'));
    const files = { 'm.onnx': splitModel(), 'scale.bin': SPLIT.scale, 'shift.bin': SPLIT.shift };
    for (const [name, bytes] of Object.entries(files)) {
      symlinkSync(write(`blobs/${name}.blob`, bytes), path.join(root, 'snapshot', name));
    }
    await expectToRun(InferenceSession.create(path.join(root, 'snapshot/m.onnx')));
  });

  test.each<[string, string, RegExp]>([
    ['absent.bin', 'io', /"absent\.bin": it is missing from the model's folder/],
    ['short.bin', 'invalid_model', /"short\.bin" is too short/],
    ['deeper', 'io', /"deeper": it is a directory/],
    ['../shift.bin', 'io', /shift\.bin": it is outside the model's folder/],
    ['deeper/../../shift.bin', 'io', /shift\.bin": it is outside the model's folder/],
    [shiftFile, 'io', /shift\.bin": it is outside the model's folder/],
    ['link.bin', 'io', /"link\.bin": it is a link to outside the model's folder/],
  ])('is refused at %s', async (location, code, message) => {
    await expectFailure(withShiftAt(location), code, message);
  });

  test('is not looked for beside a URL', async () => {
    write('m.onnx', splitModel());
    const loading = InferenceSession.create(`${server.origin}/files/m.onnx`);
    await expectFailure(loading, 'io', /\.bin" is missing/);
  });
});
