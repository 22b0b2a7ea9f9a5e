import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

import * as ort from 'onnxruntime-web';
import * as twinfer from 'twinfer';
import { env, fingerprint, InferenceSession, Tensor } from 'twinfer';
import { instructionSetOf, runTraced } from 'twinfer/experimental';
import { afterAll, describe, expect, test } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { serve } from '../../../harness/server.ts';
import { FEEDS, floats, PRODUCT, SUM, SUM_AND_PRODUCT } from '../support/models.ts';
import { scratchFolder } from '../support/scratch_folder.ts';

const folder = scratchFolder();
const file = path.join(folder, 'modèle #1.onnx');
writeFileSync(file, SUM_AND_PRODUCT);
writeFileSync(path.join(folder, 'model.onnx'), SUM_AND_PRODUCT);
const server = await serve({ '/models': folder });
afterAll(() => server.close());

const session = await InferenceSession.create(SUM_AND_PRODUCT);

test('the package exports these and no more, since none can be taken back', () => {
  expect(Object.keys(twinfer).sort()).toEqual([
    'InferenceSession',
    'Tensor',
    'calibrate',
    'default',
    'env',
    'fingerprint',
    'listSupportedBackends',
    'quantize',
    'registerBackend',
  ]);
});

describe('create', () => {
  const { length } = SUM_AND_PRODUCT;
  const padded = Uint8Array.of(255, 255, ...SUM_AND_PRODUCT, 255);
  const shared = new SharedArrayBuffer(length);
  new Uint8Array(shared).set(SUM_AND_PRODUCT);

  test.each<[string, () => Promise<InferenceSession>]>([
    ['a path', () => InferenceSession.create(file)],
    ['a file URL', () => InferenceSession.create(pathToFileURL(file))],
    ['an HTTP URL', () => InferenceSession.create(`${server.origin}/models/model.onnx`)],
    ['a Buffer', () => InferenceSession.create(Buffer.from(SUM_AND_PRODUCT))],
    ['a Blob', () => InferenceSession.create(new Blob([SUM_AND_PRODUCT.slice()]))],
    ['a subarray', () => InferenceSession.create(padded.subarray(2, -1))],
    ['an ArrayBuffer', () => InferenceSession.create(SUM_AND_PRODUCT.buffer)],
    ['a SharedArrayBuffer', () => InferenceSession.create(shared)],
    ['a range of a buffer', () => InferenceSession.create(padded.buffer, 2, length, {})],
  ])('takes %s', async (_, create) => {
    expect(await (await create()).run(FEEDS)).toMatchObject({ sum: SUM, product: PRODUCT });
  });

  test("does not need the model's bytes afterwards", async () => {
    const bytes = SUM_AND_PRODUCT.slice();
    const loaded = await InferenceSession.create(bytes);
    bytes.fill(0);
    expect(await loaded.run(FEEDS)).toMatchObject({ sum: SUM });
  });

  test.each<InferenceSession.SessionOptions>([
    { executionProviders: [] },
    { executionProviders: ['reference'] },
    { executionProviders: [{ name: 'webgpu', preferredLayout: 'NHWC' }, 'wasm'] },
    { intraOpNumThreads: 4, logSeverityLevel: 3, graphOptimizationLevel: 'all', extra: {} },
  ])('accepts %j', async (options) => {
    const loaded = await InferenceSession.create(SUM_AND_PRODUCT, options);
    expect(await loaded.run(FEEDS)).toMatchObject({ sum: SUM });
  });

  test("never loads the binary that env names, which is onnxruntime's", async () => {
    env.wasm.wasmPaths = path.join(folder, 'absent/');
    env.wasm.wasmBinary = new Uint8Array(8);
    const loaded = await InferenceSession.create(SUM_AND_PRODUCT, { reproducible: true });
    expect(await loaded.run(FEEDS)).toMatchObject({ sum: SUM });
  });
});

test('describes a model as onnxruntime-web does', async () => {
  const model = buildModel({
    inputs: [
      { name: 'z', shape: ['batch', 3] },
      { name: 'w', shape: [3] },
      { name: 'a', type: 'int64', shape: [] },
      { name: 'any rank', type: 'bool' },
    ],
    initializers: { w: floats([1, 2, 3]) },
    outputs: [{ name: 'y', shape: ['batch', 3] }],
    nodes: [{ op: 'Add', inputs: ['z', 'w'], outputs: ['y'] }],
  });
  ort.env.wasm.numThreads = 1;
  const ours = await InferenceSession.create(model);
  const theirs = await ort.InferenceSession.create(model, { logSeverityLevel: 3 });
  for (const key of ['inputNames', 'outputNames', 'inputMetadata', 'outputMetadata'] as const) {
    expect(ours[key]).toEqual(theirs[key]);
  }
});

describe('run', () => {
  test("takes another package's tensors, and views of part of a buffer", async () => {
    const a = new ort.Tensor('float32', Float32Array.of(9, 1, 2, 3, 4, 9).subarray(1, 5), [2, 2]);
    expect(await session.run({ ...FEEDS, a })).toMatchObject({ sum: SUM });
  });

  test('takes the shape [1] for a scalar, as vad-web gives it', async () => {
    const model = buildModel({
      inputs: [{ name: 'rate', type: 'int64', shape: [] }],
      outputs: [{ name: 'y', type: 'int64' }],
      nodes: [{ op: 'Neg', inputs: ['rate'], outputs: ['y'] }],
    });
    const loaded = await InferenceSession.create(model);
    const { y } = await loaded.run({ rate: new Tensor('int64', [16000n]) });
    expect(y?.data).toEqual(BigInt64Array.of(-16000n));
  });

  test('follows dims that the caller has changed', async () => {
    const a = new Tensor('float32', [1, 2, 3, 4]);
    a.dims = [2, 2];
    expect(await session.run({ ...FEEDS, a })).toMatchObject({ sum: SUM });
  });

  test.each([0, 1, 1000])('takes a batch of %i', async (batch) => {
    const a = floats(Array<number>(2 * batch).fill(1), [batch, 2]);
    const sum = floats(Array<number[]>(batch).fill([11, 101]).flat(), [batch, 2]);
    expect(await session.run({ ...FEEDS, a })).toMatchObject({ sum });
  });

  test.each<[InferenceSession.FetchesType | InferenceSession.RunOptions, string[]]>([
    [['product'], ['product']],
    [
      ['product', 'sum', 'product'],
      ['product', 'sum'],
    ],
    [{ sum: null }, ['sum']],
    [{ tag: 'options, not fetches' }, ['sum', 'product']],
  ])('given %j returns %j', async (second, names) => {
    expect(Object.keys(await session.run(FEEDS, second as never))).toEqual(names);
  });

  test('fills a tensor given for an output', async () => {
    const sum = new Tensor('float32', new Float32Array(4), [2, 2]);
    expect((await session.run(FEEDS, { sum })).sum).toBe(sum);
    expect(sum.data).toEqual(SUM.data);
  });

  test('returns Tensors that later runs and release leave alone', async () => {
    const loaded = await InferenceSession.create(SUM_AND_PRODUCT);
    const { sum } = await loaded.run(FEEDS);
    const second = await loaded.run({ ...FEEDS, a: sum! });
    await loaded.release();
    expect(sum).toBeInstanceOf(Tensor);
    expect(sum).toMatchObject(SUM);
    expect(sum!.data.buffer.byteLength).toBe(16);
    expect(second).toMatchObject({ sum: floats([21, 202, 23, 204], [2, 2]) });
  });

  test('keeps overlapping runs apart, each with its feeds as they were at the call', async () => {
    const a = floats([0, 0], [1, 2]);
    const runs = [1, 2, 3].map((value) => {
      a.data.fill(value);
      return session.run({ ...FEEDS, a });
    });
    expect((await Promise.all(runs)).map(({ sum }) => sum!.data[0])).toEqual([11, 12, 13]);
  });

  test.each<Tensor>([
    new Tensor('bool', [true, false]),
    new Tensor('int8', [-128, 127]),
    new Tensor('uint16', [0, 65535]),
    new Tensor('int64', [-(2n ** 63n), 2n ** 53n + 1n]),
    new Tensor('uint64', [2n ** 64n - 1n], []),
    new Tensor('float16', Uint16Array.of(0x3c00, 0x0001)),
    new Tensor('bfloat16', Uint16Array.of(0x3f80)),
    new Tensor('float64', [0.1, -0]),
    new Tensor('int4', Uint8Array.of(0x87, 0x0f), [3]),
    new Tensor('uint4', Uint8Array.of(0xf0)),
  ])('carries $type in and out', async (x) => {
    const { type, data, dims } = x;
    const model = buildModel({
      inputs: [{ name: 'x', type }],
      outputs: [{ name: 'y', type }],
      nodes: [{ op: 'Identity', inputs: ['x'], outputs: ['y'] }],
    });
    const loaded = await InferenceSession.create(model);
    expect(await loaded.run({ x })).toMatchObject({ y: { type, data, dims } });
  });

  test.each([
    ['__proto__', 'constructor'],
    ['toString', '__proto__'],
    ['dims', 'failure'],
    ['入力 🙂', 'a\0b'],
  ])('treats the names %j and %j as text', async (input, output) => {
    const model = buildModel({
      inputs: [{ name: input }],
      outputs: [{ name: output }],
      nodes: [{ op: 'Relu', inputs: [input], outputs: [output] }],
    });
    const loaded = await InferenceSession.create(model);
    const outputs = await loaded.run(Object.fromEntries([[input, floats([-1, 2])]]), [output]);
    expect(Object.entries(outputs)).toMatchObject([[output, floats([0, 2])]]);
    expect(Object.getPrototypeOf(outputs)).toBe(Object.prototype);
  });
});

test('a session works with added properties and behind a proxy, as frameworks wrap it', async () => {
  const loaded = Object.assign(await InferenceSession.create(SUM_AND_PRODUCT), { config: {} });
  expect(await new Proxy(loaded, {}).run(FEEDS)).toMatchObject({ sum: SUM });
});

test('runTraced gives the outputs, and a step for each node', async () => {
  const { outputs, steps } = await runTraced(session, FEEDS);
  expect(outputs).toMatchObject({ sum: SUM, product: PRODUCT });
  const step = { shape: '[2,2]', milliseconds: expect.any(Number) };
  expect(steps).toEqual([
    { ...step, node: 'adder', op: 'Add', fingerprint: fingerprint(SUM) },
    { ...step, node: 'multiplier', op: 'Mul', fingerprint: fingerprint(PRODUCT) },
  ]);
});

test('instructionSetOf names the kernels', async () => {
  const options = { reproducible: true, executionProviders: ['wasm'] };
  const reproducible = await InferenceSession.create(SUM_AND_PRODUCT, options);
  expect(instructionSetOf(reproducible)).toBe('simd128');
});
