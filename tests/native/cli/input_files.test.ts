// .npz, .pb and JSON files, and which input each goes to.
import { describe, expect } from 'vitest';

import type { ElementType } from '../../../harness/npy.ts';
import { test, type Workspace } from './cli.ts';
import {
  copying,
  encodings,
  floats,
  PRODUCT,
  received,
  refusal,
  writeArithmetic,
} from './models.ts';

const A = floats([2, 3], [1, 2, 3, 4, 5, 6]);

function productOf(cli: Workspace, words: string) {
  writeArithmetic(cli);
  cli.output(`twinfer run --output-dir out ${words}`);
  return cli.readTensor('out/product.npy');
}

test.for([
  'model.onnx --input "$FILES"/compressed.npz',
  'model.onnx --input "$FILES"/unnamed.npz',
  'model.onnx --input a="$FILES"/compressed.npz b=b.npy',
  'model.onnx --input a.npy "b=[[7,8],[9,10],[11,12]]"',
  'model.onnx --input a=- b=b.npy <a.npy',
  'model.onnx --input "$FILES"/a.pb b=b.npy',
  '--input b.npy a=a.npy model.onnx',
  '--input a=a.npy model.onnx --input b.npy',
  `model.onnx --input <(echo '{"b": [[7,8],[9,10],[11,12]]}') a.npy`,
])('run %s', (words, { cli }) => {
  expect(productOf(cli, words)).toEqual(PRODUCT);
});

test.for([
  ['"$FILES"/plain.npz', 'note'],
  [`<(echo '{"b": [[7,8],[9,10],[11,12]], "label": "cat"}') a.npy`, 'label'],
] as const)('%s runs, with a warning of its unused name', ([words, name], { cli }) => {
  writeArithmetic(cli);
  const { status, stderr } = cli.shell(`twinfer run model.onnx --output-dir out --input ${words}`);
  expect([status, cli.readTensor('out/product.npy')]).toEqual([0, PRODUCT]);
  expect(stderr).toMatch(new RegExp(`^twinfer: warning: "${name}" in .* is not used.*\\n$`));
});

test("a value on the command line takes the input's type and rank", ({ cli }) => {
  expect(received(cli, { type: 'int64', shape: [] }, 'x=16000')).toEqual({
    type: 'int64',
    dims: [],
    data: BigInt64Array.of(16000n),
  });
  expect(received(cli, { shape: [1, 'n'] }, 'x=[-0.5,2]')).toEqual(floats([1, 2], [-0.5, 2]));
  expect(received(cli, { type: 'bool', shape: [1] }, 'x=true').data).toEqual(Uint8Array.of(1));
  expect(refusal(cli, { type: 'uint8', shape: [] }, 'x=300').message).toContain(
    'uint8 cannot hold',
  );
});

test('the name is optional for the only input, whatever the path holds', ({ cli }) => {
  cli.writeTensor('day=1.NPY', A);
  expect(received(cli, {}, 'day=1.NPY')).toEqual(A);
  expect(refusal(cli, {}, 'day=1.NPY day=1.NPY').message).toContain('give their folder');
});

describe('a .npz file is refused', () => {
  test('if it lacks the input', ({ cli }) => {
    expect(refusal(cli, {}, '"$FILES"/plain.npz').message).toMatch(
      /holds "b", "a", "note", but not an input.*"x"$/,
    );
  });

  test('if it is cut short, or an element has changed', ({ cli }) => {
    writeArithmetic(cli);
    cli.output('head -c 500 "$FILES"/plain.npz >cut.npz; cp "$FILES"/plain.npz changed.npz');
    const bytes = cli.read('changed.npz');
    bytes.writeFloatLE(13, bytes.indexOf(new Uint8Array(Float32Array.of(12).buffer)));
    cli.write('changed.npz', bytes);
    for (const file of ['cut.npz', 'changed.npz']) {
      expect(cli.error(`twinfer run model.onnx --input ${file}`)).toEqual({
        code: 'invalid_input',
        message: expect.stringMatching(`"${file}": .* is damaged or cut short`),
      });
    }
  });

  test('if it comes from a pipe', ({ cli }) => {
    expect(refusal(cli, {}, '<(cat "$FILES"/plain.npz)').message).toContain('pipe');
  });
});

test('a broken .pb file is a bad input, not a bad model', ({ cli }) => {
  cli.output('head -c 20 "$FILES"/a.pb >cut.pb');
  expect(refusal(cli, {}, 'cut.pb').code).toBe('invalid_input');
});

describe('JSON', () => {
  test('reads the same however Windows saved it', ({ cli }) => {
    for (const bytes of encodings('\n[[1, 2, 3],\n\n [4, 5, 6e0]]\n')) {
      cli.write('X.JSON', bytes);
      expect(received(cli, {}, 'X.JSON')).toEqual(A);
    }
  });

  test.for<[ElementType, string, number[], (number | bigint)[]]>([
    ['int64', '16000', [], [16000n]],
    [
      'int64',
      '[9007199254740993, -9223372036854775808, 2.0]',
      [3],
      [2n ** 53n + 1n, -(2n ** 63n), 2n],
    ],
    ['uint64', '[18446744073709551615]', [1], [2n ** 64n - 1n]],
    ['int8', '[[-128], [127]]', [2, 1], [-128, 127]],
    ['bool', '[true, false, 1]', [3], [1, 0, 1]],
    ['float16', '[1, -2]', [2], [0x3c00, 0xc000]],
    ['float64', '[0.1]', [1], [0.1]],
    ['float32', '[[], []]', [2, 0], []],
  ])('fills %s from %s', ([type, text, dims, elements], { cli }) => {
    cli.write('x.json', text);
    const tensor = received(cli, { type }, 'x.json');
    expect([tensor.type, tensor.dims, [...tensor.data]]).toEqual([type, dims, elements]);
  });

  test.for<[string, ElementType, string]>([
    ['at [1] it should have a list of 2, not a list of 1', 'float32', '[[1, 2], [3]]'],
    ['at [1] it should have a number, not a list of 1', 'float32', '[1, [2]]'],
    ['at [0,1] it should have a number, not a JSON null', 'float32', '[[1, null]]'],
    ['at [1,0] it has 1.5, which int32 cannot hold', 'int32', '[[1], [1.5]]'],
    ['256, which uint8', 'uint8', '[256]'],
    ['-1, which uint64', 'uint64', '[-1]'],
    ['9223372036854775808, which int64', 'int64', '[9223372036854775808]'],
    ['2, which bool', 'bool', '[2]'],
    ['70000, which float16', 'float16', '[70000]'],
    ['not valid JSON: parse error at line 2', 'float32', '[1,\n2,]'],
    ['at most 12 dimensions', 'float32', '['.repeat(100_000) + ']'.repeat(100_000)],
  ])('is refused with: %s', ([cause, type, text], { cli }) => {
    cli.write('x.json', text);
    expect(refusal(cli, { type }, 'x.json').message).toMatch(/^cannot read .*"x\.json": /);
    expect(refusal(cli, { type }, 'x.json').message).toContain(cause);
  });
});

test('strings come in as JSON, and go out as text', ({ cli }) => {
  cli.writeModel(copying({ name: 'x', type: 'string', shape: ['words'] }));
  const words = ['tea', 'thé', '\u001b[2J'];
  cli.write('x.json', JSON.stringify(words));
  expect(cli.json('twinfer run model.onnx --input x.json').outputs[0].values).toEqual(words);
  const text = cli.output('twinfer run model.onnx --input x.json');
  expect(text).toContain('"thé"');
  expect(text).not.toContain('\u001b');
  expect(cli.error(`twinfer run model.onnx --input 'x=["a",1]'`).message).toContain(
    'at [1] it should have a string',
  );
});
