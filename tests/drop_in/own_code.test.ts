// A program written for onnxruntime-web prints the same on it and, through an alias, on twinfer.
import { symlinkSync } from 'node:fs';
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
  ["import * as ort from 'onnxruntime-web';", 'mjs', /^$/],
  ["import ort from 'onnxruntime-web/wasm';", 'mjs', /^$/],
  ["import * as ort from 'onnxruntime-web/webgpu';", 'mjs', /^twinfer: .*CPU.*\n$/],
  ["const ort = require('onnxruntime-web');", 'cjs', /^$/],
  ["const ort = require('onnxruntime-web/wasm');", 'cjs', /^$/],
  ["const ort = require('onnxruntime-web/webgpu');", 'cjs', /^twinfer: .*CPU.*\n$/],
] as const)('%s', async ([imports, extension, warning]) => {
  const { printed, stderr } = await run(aliased, `main.${extension}`, imports);
  expect(printed).toEqual(expected);
  expect(stderr).toMatch(warning);
});
