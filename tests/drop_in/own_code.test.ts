// A program written for onnxruntime-web prints the same on it and, through an alias, on twinfer.
import { readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

import { beforeAll, expect, test } from 'vitest';

import { AppFolder, CHECKOUT } from '../hosts/app_folder.ts';
import { SUM_AND_PRODUCT } from '../web/support/models.ts';
import { applyAlias } from './alias.ts';

const PROGRAM = `
  async function main() {
    ort.env.wasm.numThreads = 1;
    const session = await ort.InferenceSession.create('model.onnx', {
      executionProviders: ['wasm'],
      graphOptimizationLevel: 'all',
    });
    const a = new ort.Tensor('float32', [1, 2, 3, 4], [2, 2]);
    const { sum } = await session.run({ a, b: new ort.Tensor(Float32Array.of(10, 100)) }, ['sum']);
    const { inputNames, outputNames, inputMetadata } = session;
    const { type, dims, size, location } = sum;
    const tensor = { type, dims, size, location, data: [...(await sum.getData())] };
    tensor.cloned = [...structuredClone(sum).cpuData];
    console.log(JSON.stringify({ inputNames, outputNames, inputMetadata, tensor }));
    await session.release();
  }
  main();`;

const [original, aliased] = [new AppFolder(), new AppFolder()];
let expected: unknown;

async function run(app: AppFolder, file: string, imports: string) {
  app.write('model.onnx', SUM_AND_PRODUCT);
  app.write(file, imports + PROGRAM);
  const { stdout, stderr } = await app.execute(process.execPath, [file]);
  return { printed: JSON.parse(stdout), stderr };
}

beforeAll(async () => {
  symlinkSync(path.join(CHECKOUT, 'node_modules'), original.path('node_modules'));
  expected = (await run(original, 'main.mjs', "import * as ort from 'onnxruntime-web';")).printed;
  await applyAlias(aliased, 'npm install onnxruntime-web');
});

test.for([
  ["import * as ort from 'onnxruntime-web';", 'mjs'],
  ["import ort from 'onnxruntime-web/wasm';", 'mjs'],
  ["import * as ort from 'onnxruntime-web/webgpu';", 'mjs'],
  ["import * as ort from 'onnxruntime-web/webgl';", 'mjs'],
  ["import * as ort from 'onnxruntime-web/jspi';", 'mjs'],
  ["const ort = require('onnxruntime-web');", 'cjs'],
  ["const ort = require('onnxruntime-web/wasm');", 'cjs'],
  ["const ort = require('onnxruntime-web/webgpu');", 'cjs'],
] as const)('%s', async ([imports, extension]) => {
  expect(await run(aliased, `main.${extension}`, imports)).toEqual({
    printed: expected,
    stderr: '',
  });
});

test('every entry of onnxruntime-web resolves', () => {
  const manifest = path.join(CHECKOUT, 'node_modules/onnxruntime-web/package.json');
  const entries = Object.keys(JSON.parse(readFileSync(manifest, 'utf8')).exports);
  expect(entries).toContain('./ort-wasm-simd-threaded.wasm');
  const { resolve } = createRequire(aliased.path('main.cjs'));
  for (const entry of entries) resolve(path.join('onnxruntime-web', entry));
});
