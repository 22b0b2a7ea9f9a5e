import { runInNewContext } from 'node:vm';

import * as ort from 'onnxruntime-web';
import { Tensor } from 'twinfer';
import { describe, expect, test } from 'vitest';

function construct(Class: unknown, args: unknown[]): Tensor {
  return new (Class as new (...args: unknown[]) => Tensor)(...args);
}

function fieldsOf({ type, data, dims, size, location }: Tensor) {
  return { type, data, dims, size, location };
}

describe("builds the tensor that onnxruntime's constructor does", () => {
  test.each<[string, ...unknown[]]>([
    ['a typed array', 'float32', Float32Array.of(1, 2, 3, 4), [2, 2]],
    ['no dims', 'int32', Int32Array.of(1, 2, 3)],
    ['a scalar', 'float64', [0.1], []],
    ['no elements', 'float32', [], [2, 0]],
    ['a subarray', 'int16', Int16Array.of(1, 2, 3, 4).subarray(1, 3)],
    ['numbers', 'float32', [0.1, NaN, -0]],
    ['numbers for int64', 'int64', [1, -2]],
    ['bigints', 'uint64', [2n ** 64n - 1n]],
    ['booleans', 'bool', [true, false]],
    ['float16 bits', 'float16', Uint16Array.of(0x3c00, 0xc000)],
    ['an odd number of 4-bit elements', 'int4', Uint8Array.of(0x87, 0x0f), [3]],
    ['canvas pixels', 'uint8', Uint8ClampedArray.of(0, 255)],
    ['inferred from Float32Array', Float32Array.of(1, 2), [2, 1]],
    ['inferred from Uint8Array', Uint8Array.of(1)],
    ['inferred from Uint16Array', Uint16Array.of(1)],
    ['inferred from BigInt64Array', BigInt64Array.of(1n)],
    ['inferred from canvas pixels', Uint8ClampedArray.of(7)],
    ['inferred from booleans', [false, true]],
  ])('%s', (_, ...args) => {
    expect(fieldsOf(construct(Tensor, args))).toEqual(fieldsOf(construct(ort.Tensor, args)));
  });
});

describe('refuses', () => {
  test.each<[string, ...unknown[]]>([
    ['dims [2,2] need 4 elements, but the data has 3', 'float32', [1, 2, 3], [2, 2]],
    ['dims[1] must be a whole number, not -1', 'float32', [1], [1, -1]],
    ['dims[0] must be a whole number, not 0.5', 'float32', [1], [0.5, 2]],
    ['dims[0] must be a whole number, not String', 'float32', [1], ['batch']],
    ['dims must be an array, not Number', 'float32', [1], 1],
    ['must be a Float32Array or a plain array, not Float64Array', 'float32', Float64Array.of(1)],
    ['must be a BigInt64Array or a plain array, not Undefined', 'int64'],
    ['bfloat16 data must be a Uint16Array of bits, not Array', 'bfloat16', [1]],
    ['uint4 data must be a Uint8Array of bits, not Array', 'uint4', [1, 2]],
    ['dims [3] need 2 bytes, but the data has 3', 'int4', new Uint8Array(3), [3]],
    ['data[0] is Array, which float32 cannot hold', 'float32', [[1, 2]]],
    ['data[1] is 1.5, which int64 cannot hold', 'int64', [1, 1.5]],
    ["cannot infer a tensor's type from Array", [1, 2]],
  ])('with "%s"', (message, ...args) => {
    expect(() => construct(Tensor, args)).toThrow(TypeError);
    expect(() => construct(Tensor, args)).toThrow(message);
  });

  test.each(['complex64', 'float', '__proto__'])('the type "%s"', (type) => {
    expect(() => construct(Tensor, [type, []])).toThrow(`"${type}" tensors are not supported`);
  });
});

test('shares a typed array, with a reshaped tensor too', async () => {
  const data = Float32Array.of(1, 2, 3, 4);
  const tensor = new Tensor('float32', data);
  const square = tensor.reshape([2, 2]);
  expect(await tensor.getData()).toBe(data);
  expect(square.data).toBe(data);
  expect([tensor.dims, square.dims]).toEqual([[4], [2, 2]]);
});

test("takes another realm's typed array, as under Jest", () => {
  const data = runInNewContext('Float32Array.of(1, 2)') as Float32Array;
  expect(new Tensor(data)).toMatchObject({ type: 'float32', dims: [2] });
});

test('has no data once disposed', async () => {
  const tensor = new Tensor('float32', [1]);
  tensor.dispose();
  tensor.dispose();
  expect(tensor.location).toBe('none');
  expect(() => tensor.data).toThrow('the tensor is disposed');
  await expect(tensor.getData()).rejects.toThrow('the tensor is disposed');
});
