import { describe, expect } from 'vitest';

import { bytesOf, type ElementType } from '../../../harness/npy.ts';
import { test, type Workspace } from './cli.ts';
import { copying, floats } from './models.ts';

const COPY = 'twinfer run model.onnx --input x=x.npy --output-dir out';
const SIX = floats([2, 3], [1, 2, 3, 4, 5, 6]);

function dictionary(descr: string, shape: string, fortranOrder = 'False'): string {
  return `{'descr': '${descr}', 'fortran_order': ${fortranOrder}, 'shape': ${shape}, }`;
}

/** A file laid out as numpy.lib.format describes. */
function npyFile(header: string, elements: Uint8Array = bytesOf(SIX), version = 1): Buffer {
  const length = Buffer.alloc(version === 1 ? 2 : 4);
  const padded = header.padEnd(128 - 9 - length.length) + '\n';
  length.writeUIntLE(padded.length, 0, length.length);
  const magic = Buffer.from([0x93, ...Buffer.from('NUMPY'), version, 0]);
  return Buffer.concat([magic, length, Buffer.from(padded), elements]);
}

function copied(cli: Workspace, file: Buffer, type: ElementType | 'bfloat16' = 'float32'): Buffer {
  cli.writeModel(copying({ name: 'x', type }));
  cli.write('x.npy', file);
  cli.output(COPY);
  return cli.read('out/y.npy');
}

const PLAIN = dictionary('<f4', '(2, 3)');

describe('a .npy file passes through unchanged', () => {
  test.for<[ElementType | 'bfloat16', string]>([
    ['bool', '|b1'],
    ['int8', '|i1'],
    ['int16', '<i2'],
    ['int32', '<i4'],
    ['int64', '<i8'],
    ['uint8', '|u1'],
    ['uint16', '<u2'],
    ['uint32', '<u4'],
    ['uint64', '<u8'],
    ['float16', '<f2'],
    ['bfloat16', '<V2'],
    ['float32', '<f4'],
    ['float64', '<f8'],
  ])('of %s', ([type, descr], { cli }) => {
    const length = 3 * Number(descr.at(-1));
    const file = npyFile(
      dictionary(descr, '(3,)'),
      Uint8Array.from({ length }, (_, i) => (type === 'bool' ? i % 2 : i + 1)),
    );
    expect(copied(cli, file, type)).toEqual(file);
  });

  test.for<[string, number]>([
    ['()', 1],
    ['(0,)', 0],
    ['(2, 0, 3)', 0],
    ['(1, 1, 2, 1, 3)', 6],
    ['(700000,)', 700_000],
  ])('of shape %s', ([shape, length], { cli }) => {
    const elements = bytesOf({ data: Float32Array.from({ length }, (_, i) => i + 1) });
    const file = npyFile(dictionary('<f4', shape), elements);
    expect(copied(cli, file).equals(file)).toBe(true);
  });

  test('from a pipe', ({ cli }) => {
    cli.writeModel(copying({ name: 'x' }));
    cli.writeTensor('x.npy', SIX);
    cli.output('cat x.npy | twinfer run model.onnx --input x=/dev/stdin --output-dir out');
    expect(cli.readTensor('out/y.npy')).toEqual(SIX);
  });
});

describe('the same array is read from', () => {
  const columns = () => bytesOf(floats([], [1, 4, 2, 5, 3, 6]));

  test.for<[string, Buffer]>([
    ['version 2', npyFile(PLAIN, bytesOf(SIX), 2)],
    ['version 3', npyFile(PLAIN, bytesOf(SIX), 3)],
    ['big-endian bytes', npyFile(dictionary('>f4', '(2, 3)'), Buffer.from(bytesOf(SIX)).swap32())],
    ['Fortran order', npyFile(dictionary('<f4', '(2, 3)', 'True'), columns())],
    ['both at once', npyFile(dictionary('>f4', '(2, 3)', 'True'), columns().swap32())],
    ["Python 2's sizes", npyFile(dictionary('<f4', '(2L, 3L)'))],
    ['a terse header', npyFile('{"shape":(2,3,),"descr":"f4","fortran_order":False}')],
    ['a long header', npyFile(PLAIN.padEnd(1000))],
  ])('%s', ([, file], { cli }) => {
    expect(copied(cli, file)).toEqual(npyFile(PLAIN));
  });

  test('Fortran order in three dimensions', ({ cli }) => {
    // np.arange(12).reshape(2, 3, 2).ravel(order='F')
    const stored = Uint8Array.of(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11);
    const file = npyFile(dictionary('|u1', '(2, 3, 2)', 'True'), stored);
    expect([...copied(cli, file, 'uint8').subarray(128)]).toEqual([...stored.keys()]);
  });
});

describe('a bad .npy file is refused', () => {
  const shaped = (shape: string) => npyFile(dictionary('<f4', shape));
  const typed = (descr: string) => npyFile(dictionary(descr, '(2, 3)'));
  const hugeHeader = npyFile(PLAIN, bytesOf(SIX), 2).fill(0xff, 8, 12);

  test.for<[string, Buffer, string]>([
    ['the file is empty', Buffer.alloc(0), 'invalid_input'],
    ['not a .npy file', Buffer.from('1,2,3\n4,5,6\n'), 'invalid_input'],
    ['a .npz archive', Buffer.from('PK\x03\x04\x14\x00'), 'invalid_input'],
    ['version 4.0', npyFile(PLAIN, bytesOf(SIX), 4), 'unsupported'],
    ['ends inside its .npy header', npyFile(PLAIN).subarray(0, 9), 'invalid_input'],
    ['ends inside its .npy header', npyFile(PLAIN).subarray(0, 60), 'invalid_input'],
    ['takes 4294967295 bytes', hugeHeader, 'limit_exceeded'],
    ['24 bytes, but the file ends after 23', npyFile(PLAIN).subarray(0, -1), 'invalid_input'],
    ['20 bytes, but the file holds more', shaped('(5,)'), 'invalid_input'],
    ['4000000000000000 bytes, but', shaped('(1000000000000000,)'), 'invalid_input'],
    ['is too large', shaped('(4294967296, 4294967296)'), 'limit_exceeded'],
    ['a size from 0', shaped('(99999999999999999999,)'), 'invalid_input'],
    ['a size from 0', shaped('(-2, -3)'), 'invalid_input'],
    ['"," at character 54', shaped('(2 3)'), 'invalid_input'],
    ['dimensions', shaped(`(${'1, '.repeat(40)}6)`), 'limit_exceeded'],
    ['"<c8" is not supported', typed('<c8'), 'unsupported'],
    ['"|O" is not supported', typed('|O'), 'unsupported'],
    ['"" is not supported', typed(''), 'unsupported'],
    ['structured arrays', npyFile("{'descr': [('a', '<f4')]}"), 'unsupported'],
    ['True or False', npyFile(dictionary('<f4', '(2, 3)', 'None')), 'invalid_input'],
    ['has no "shape"', npyFile("{'descr': '<f4', 'fortran_order': False}"), 'invalid_input'],
    ['repeated key "shape"', shaped("(6,), 'shape': (6,)"), 'invalid_input'],
    ['a string at character 2', npyFile("{'descr"), 'invalid_input'],
    ['nothing more', npyFile(`${PLAIN} x`), 'invalid_input'],
  ])('%s', ([cause, file, code], { cli }) => {
    cli.writeModel(copying({ name: 'x' }));
    cli.write('x.npy', file);
    const error = cli.error(COPY);
    expect(error.message).toMatch(/^cannot read input "x" from "x\.npy": /);
    expect(error).toEqual({ code, message: expect.stringContaining(cause) });
  });
});
