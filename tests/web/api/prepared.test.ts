import { InferenceSession } from 'twinfer';
import { expect } from 'vitest';

import { test } from '../../native/cli/cli.ts';
import { SPLIT, splitModel } from '../support/split_model.ts';

test('a model that the CLI has prepared loads as any other, and is one file', async ({ cli }) => {
  cli.write('model.onnx', splitModel());
  cli.write('scale.bin', SPLIT.scale);
  cli.write('shift.bin', SPLIT.shift);
  cli.output('twinfer prepare model.onnx -o prepared.onnx');
  for (const provider of ['cpu', 'reference']) {
    const options = { executionProviders: [provider] };
    const prepared = await InferenceSession.create(cli.read('prepared.onnx'), options);
    const original = await InferenceSession.create(cli.path('model.onnx'), options);
    expect(prepared.inputMetadata).toEqual(original.inputMetadata);
    expect(await prepared.run(SPLIT.feeds)).toMatchObject(SPLIT.outputs);
  }
});
