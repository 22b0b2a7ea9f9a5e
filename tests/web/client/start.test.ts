import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

import { expect, test, vi } from 'vitest';

import { serve } from '../../../harness/server.ts';
import { freshPackage } from '../support/fresh_package.ts';
import { FEEDS, SUM, SUM_AND_PRODUCT } from '../support/models.ts';

const WASM = readFileSync(createRequire(import.meta.url).resolve('twinfer/twinfer.wasm'));

test('the model downloads while the module compiles', async () => {
  const server = await serve({}, { '/model.onnx': SUM_AND_PRODUCT });
  const { compile } = WebAssembly;
  let onProgress = () => {};
  const downloaded = new Promise<void>((resolve) => (onProgress = resolve));
  let hasWaited = false;
  const compiling = vi.spyOn(WebAssembly, 'compile').mockImplementation(async (bytes) => {
    // Node's fetch has a module too.
    if (WASM.equals(bytes as Uint8Array)) hasWaited = await downloaded.then(() => true);
    return compile(bytes);
  });
  const { InferenceSession } = freshPackage();
  const options = { onProgress, reproducible: true, intraOpNumThreads: 1 };
  const session = await InferenceSession.create(`${server.origin}/model.onnx`, options);
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
  expect(hasWaited).toBe(true);
  compiling.mockRestore();
  await server.close();
});

test('a runtime whose SIMD is wrong is refused, and a right one then starts', async () => {
  // From the WebAssembly specification: f32x4.mul and f32x4.div.
  const [multiply, divide] = ['\xfd\xe6\x01', '\xfd\xe7\x01'];
  const faulty = Buffer.from(WASM.toString('latin1').replaceAll(multiply, divide), 'latin1');
  const { env, InferenceSession } = freshPackage();
  env.wasmModule = new WebAssembly.Module(faulty);
  await expect(InferenceSession.create(SUM_AND_PRODUCT)).rejects.toMatchObject({
    code: 'unsupported',
    message: expect.stringMatching(/computes its SIMD instructions wrongly/),
  });
  env.wasmModule = new WebAssembly.Module(WASM);
  const session = await InferenceSession.create(SUM_AND_PRODUCT);
  expect(await session.run(FEEDS)).toMatchObject({ sum: SUM });
  expect(session).toMatchObject({ threads: 1, arithmetic: 'unfused' });
});

test.each([
  ['bytes', () => WASM, 'invalid_argument', /must be a WebAssembly.Module, not Uint8Array/],
  [
    'another module',
    () => new WebAssembly.Module(WASM.subarray(0, 8)),
    'unsupported',
    /cannot start env.wasmModule/,
  ],
])('%s in env.wasmModule is an error', async (_, module, code, message) => {
  const { env, InferenceSession } = freshPackage();
  env.wasmModule = module();
  await expect(InferenceSession.create(SUM_AND_PRODUCT)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});
