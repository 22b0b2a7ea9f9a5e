// Strings, and models that have sequences or maps.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

import { InferenceSession, Tensor, type TensorLike } from 'twinfer';
import { expect, test } from 'vitest';

import { CASES_FOLDER } from '../../../harness/case_folder.ts';
import { buildModel } from '../../../harness/onnx_builder.ts';

const plain = ({ type, dims, data }: TensorLike) => ({
  type,
  dims,
  data: Array.from(data, String),
});

const TWICE = buildModel({
  inputs: [{ name: 'x', type: 'string' }],
  outputs: [{ name: 'y' }],
  nodes: [{ op: 'Concat', inputs: ['x', 'x'], outputs: ['y'], attributes: { axis: 0 } }],
});

test.for([false, true])('strings come back as they went, with a worker: %s', async (worker) => {
  await using session = await InferenceSession.create(TWICE, { worker });
  expect(session.inputMetadata[0]).toMatchObject({ type: 'string', isTensor: true });
  for (const words of [['\ufeffa\0', '', 'żółć 🙂'], [''], [], ['long'.repeat(100_000)]]) {
    const { y } = await session.run({ x: new Tensor('string', words) });
    expect(y).toMatchObject({
      type: 'string',
      dims: [2 * words.length],
      data: [...words, ...words],
    });
  }
  const room = new Tensor(['', '']);
  await session.run({ x: new Tensor(['a']) }, { y: room });
  expect(room.data).toEqual(['a', 'a']);
  expect(() => new Tensor('string', [1] as never)).toThrow(/plain array of strings/);
});

test('a sequence of maps is the tensor of its values, and a sequence can be left out', async () => {
  const labels = { classlabels_int64s: [4, 9] };
  await using session = await InferenceSession.create(
    buildModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'maps' }, { name: 'list' }],
      nodes: [
        {
          op: 'ZipMap',
          domain: 'ai.onnx.ml',
          inputs: ['x'],
          outputs: ['maps'],
          attributes: labels,
        },
        { op: 'SequenceConstruct', inputs: ['x'], outputs: ['list'] },
      ],
    }),
  );
  expect(session.outputMetadata.map(({ isTensor }) => isTensor)).toEqual([true, false]);
  const x = new Tensor('float32', [0.25, 0.75], [1, 2]);
  expect((await session.run({ x }, ['maps'])).maps).toMatchObject(x);
  await expect(session.run({ x })).rejects.toThrow(
    /"list" is a sequence; ask for the other outputs/,
  );
});

// tests/cases runs all the others that JavaScript can hold.
const STRING_CASES = path.join(CASES_FOLDER, 'onnx/strings');

test.for(readdirSync(STRING_CASES))("ONNX's %s", async (file) => {
  const { model, inputs, outputs } = JSON.parse(
    readFileSync(path.join(STRING_CASES, file), 'utf8'),
  ) as { model: string } & Record<'inputs' | 'outputs', Record<string, TensorLike>>;
  await using session = await InferenceSession.create(path.join(STRING_CASES, '..', model));
  const results = await session.run(inputs);
  for (const [name, { type, dims, data }] of Object.entries(outputs))
    expect(plain(results[name] as Tensor)).toEqual(plain({ type, dims, data }));
});
