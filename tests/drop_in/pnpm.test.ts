// The manual's command for pnpm, on a library that was written for onnxruntime-node.
import { mkdirSync } from 'node:fs';
import path from 'node:path';

import { expect, test } from 'vitest';

import { AppFolder } from '../hosts/app_folder.ts';
import { toolCommand } from '../hosts/tools.ts';
import { SUM_AND_PRODUCT } from '../web/support/models.ts';
import { applyAlias } from './alias.ts';

const LIBRARY = `
  import { InferenceSession, Tensor } from 'onnxruntime-node';
  const session = await InferenceSession.create('model.onnx');
  const [a, b] = [new Tensor('float32', [1, 2], [1, 2]), new Tensor('float32', [10, 100])];
  const { sum } = await session.run({ a, b, token_type_ids: a });
  console.log(session.engine, String(sum.data));`;

const app = new AppFolder();

test.runIf(process.env.TWINFER_FULL === '1')('pnpm puts twinfer under a library', async () => {
  mkdirSync(app.path('library'));
  const dependencies = { 'onnxruntime-node': '1.31.1' };
  const manifest = { name: 'library', version: '1.0.0', type: 'module', dependencies };
  app.write('library/package.json', JSON.stringify({ ...manifest, main: 'index.js' }));
  app.write('library/index.js', LIBRARY);
  app.write('package.json', JSON.stringify({ dependencies: { library: 'file:library' } }));
  app.write('model.onnx', SUM_AND_PRODUCT);
  const PATH = `${path.dirname(toolCommand('pnpm'))}:${process.env.PATH!}`;
  await applyAlias(app, 'npm pkg set pnpm', { PATH });
  const args = ['--input-type=module', '--eval', "import 'library'"];
  expect(await app.execute(process.execPath, args)).toEqual({
    stdout: 'native 11,102\n',
    stderr: 'twinfer: the feed "token_type_ids" is no input, and is ignored\n',
  });
});
