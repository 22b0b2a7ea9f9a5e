import { InferenceSession, Tensor } from 'twinfer';
import { afterAll, describe, expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { serve } from '../../../harness/server.ts';
import { FEEDS, floats, indices, lookup, SUM, SUM_AND_PRODUCT } from '../support/models.ts';
import { scratchFolder } from '../support/scratch_folder.ts';

const LFS_POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;

const folder = scratchFolder();
const server = await serve({}, { '/page.onnx': '<!doctype html><title>Sign in</title>' });
afterAll(() => server.close());

const session = await InferenceSession.create(SUM_AND_PRODUCT);

/** Also checks that an older session still runs. */
async function expectFailure(call: Promise<unknown>, code: string, message: RegExp) {
  await expect(call).rejects.toBeInstanceOf(Error);
  await expect(call).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
}

describe('create names', () => {
  const unknownOperator = buildModel({
    inputs: [{ name: 'x' }],
    outputs: [{ name: 'y' }],
    nodes: [{ op: 'Frobnicaté', inputs: ['x'], outputs: ['y'] }],
  });

  test.each<[string, unknown[], string, RegExp]>([
    ['a missing file', [`${folder}/absent.onnx`], 'io', /absent\.onnx.*no such file/],
    ['a folder', [folder], 'io', /twinfer-web-.*is a directory/],
    ['a 404', [`${server.origin}/absent.onnx`], 'io', /absent\.onnx.*404/],
    ['an HTML page', [`${server.origin}/page.onnx`], 'invalid_model', /HTML/],
    ['a Git LFS pointer', [Buffer.from(LFS_POINTER)], 'invalid_model', /Git LFS/],
    ['an empty file', [new Uint8Array()], 'invalid_model', /empty/],
    [
      'a cut-off file',
      [SUM_AND_PRODUCT.subarray(0, 40)],
      'invalid_model',
      /not a valid ONNX model.*byte \d+/,
    ],
    ['an unknown operator', [unknownOperator], 'unsupported', /Frobnicaté/],
    ['no model', [], 'invalid_argument', /the model must be .* not Undefined/],
    ['a forgotten await', [Promise.resolve()], 'invalid_argument', /not Promise/],
    ['a range past the end', [new ArrayBuffer(4), 2, 3], 'invalid_argument', /model's bytes/],
    ['bad options', [SUM_AND_PRODUCT, 'wasm'], 'invalid_argument', /options must be an object/],
    ['a bad flag', [SUM_AND_PRODUCT, { reproducible: 'no' }], 'invalid_argument', /reproducible/],
    ['a bad planner', [SUM_AND_PRODUCT, { planner: 'arena' }], 'invalid_argument', /planner/],
    ['a bad length', [SUM_AND_PRODUCT, { maxSequenceLength: -1 }], 'invalid_argument', /not -1/],
    ['a bad worker', [SUM_AND_PRODUCT, { worker: 1 }], 'invalid_argument', /worker .* not Number/],
    ['a bad signal', [SUM_AND_PRODUCT, { signal: true }], 'invalid_argument', /AbortSignal/],
    ['a bad callback', [SUM_AND_PRODUCT, { onProgress: {} }], 'invalid_argument', /a function/],
    ['bad external data', [SUM_AND_PRODUCT, { externalData: 'a' }], 'invalid_argument', /array/],
    [
      'bad providers',
      [SUM_AND_PRODUCT, { executionProviders: 'wasm' }],
      'invalid_argument',
      /executionProviders must be an array/,
    ],
  ])('%s', async (_, args, code, message) => {
    await expectFailure(InferenceSession.create(...(args as [string])), code, message);
  });

  test('a buffer that is taken away while it loads', async () => {
    // For a worker, the first few megabytes are copied at once.
    const bytes = lookup(new Float32Array(2 ** 21));
    const loading = InferenceSession.create(bytes);
    structuredClone(bytes, { transfer: [bytes.buffer] });
    await expectFailure(loading, 'io', /transferred/);
  });
});

describe('run names', () => {
  const disposed = new Tensor('float32', [1, 2]);
  disposed.dispose();

  test.each<[string, object, RegExp]>([
    ['a missing input', { a: FEEDS.a }, /"b"/],
    ['an unknown input', { ...FEEDS, c: FEEDS.b }, /"c"/],
    ['an output', { ...FEEDS, sum: SUM }, /"sum" is an output/],
    ['a wrong type', { ...FEEDS, b: new Tensor('int32', [1, 2]) }, /"b".*int32.*float32/],
    ['a wrong shape', { ...FEEDS, a: floats([1, 2, 3], [1, 3]) }, /"a".*\[1,3\].*\[batch,2\]/],
    ['a bare array', { ...FEEDS, b: Float32Array.of(1, 2) }, /"b".*Tensor.*not Float32Array/],
    ['null', { ...FEEDS, b: null }, /"b".*not Null/],
    ['too little data', { ...FEEDS, b: floats([1], [2]) }, /"b".*need 2 elements.*has 1/],
    ['a disposed tensor', { ...FEEDS, b: disposed }, /"b".*disposed/],
  ])('%s', async (_, feeds, message) => {
    await expectFailure(session.run(feeds as never), 'invalid_input', message);
  });

  test.each<[string, unknown[], RegExp]>([
    ['no feeds', [], /feeds must be an object.*not Undefined/],
    ['a tensor for feeds', [FEEDS.a], /feeds must be an object.*not a tensor/],
    ['a Map for feeds', [new Map(Object.entries(FEEDS))], /not Map/],
    ['no outputs', [FEEDS, []], /at least one output/],
    ['a number for an output', [FEEDS, [0]], /output names, not Number/],
    ['a string for fetches', [FEEDS, 'sum'], /fetches must be an array.*not String/],
  ])('%s', async (_, args, message) => {
    await expectFailure(session.run(...(args as [never])), 'invalid_argument', message);
  });

  test.each(['total', 'a'])('%j, which is no output', async (name) => {
    await expectFailure(session.run(FEEDS, [name]), 'invalid_input', RegExp(`no output "${name}"`));
  });

  test('a tensor that does not fit its output', async () => {
    const call = session.run(FEEDS, { sum: new Tensor('float32', [0, 0, 0, 0]) });
    await expectFailure(call, 'invalid_input', /"sum" is float32 \[2,2\].*float32 \[4\]/);
  });

  test('the node that fails, and the session then runs again', async () => {
    const table = await InferenceSession.create(lookup(Float32Array.of(5, 6)));
    await expectFailure(table.run(indices(7)), 'invalid_input', /"lookup".*7/);
    expect(await table.run(indices(1, 0))).toMatchObject({ y: floats([6, 5]) });
  });

  test('the node whose operands do not broadcast', async () => {
    const model = buildModel({
      inputs: [{ name: 'a' }, { name: 'b' }],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Add', name: 'adder', inputs: ['a', 'b'], outputs: ['y'] }],
    });
    const call = (await InferenceSession.create(model)).run({ a: floats([1, 2, 3]), b: FEEDS.b });
    await expectFailure(call, 'invalid_input', /"adder".*\[3\].*\[2\]/);
  });

  test('a result too large for wasm', async () => {
    const outer = await InferenceSession.create(
      buildModel({
        inputs: [{ name: 'a' }, { name: 'b' }],
        outputs: [{ name: 'y' }],
        nodes: [{ op: 'Add', inputs: ['a', 'b'], outputs: ['y'] }],
      }),
      { executionProviders: ['wasm'] },
    );
    const data = new Float32Array(2 ** 16);
    const a = new Tensor(data, [data.length, 1]);
    await expect(outer.run({ a, b: new Tensor(data) })).rejects.toMatchObject({
      code: expect.stringMatching(/^(out_of_memory|limit_exceeded)$/),
    });
    expect(await outer.run({ a: floats([1]), b: floats([2]) })).toMatchObject({ y: floats([3]) });
  });

  test('a released session, which may be released again', async () => {
    const released = await InferenceSession.create(SUM_AND_PRODUCT);
    await released.release();
    await released.release();
    await expectFailure(released.run(FEEDS), 'invalid_argument', /released/);
  });
});
