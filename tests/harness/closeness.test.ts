import { expect, test } from 'vitest';

import { findError, findStrayNan, valuesOf } from '../../harness/closeness.ts';
import type { PlainTensor } from '../../harness/npy.ts';

function floats(...values: number[]): PlainTensor {
  return { type: 'float32', data: Float32Array.from(values), dims: [values.length] };
}

test.for([
  { actual: [1, 8.5], expected: [1, 8], tolerance: { absolute: 0.5 }, close: true },
  { actual: [1, 8.5], expected: [1, 8], tolerance: { absolute: 0.4 }, close: false },
  { actual: [1, 8.5], expected: [1, 8], tolerance: { relative: 0.1 }, close: true },
  { actual: [1.5, 8], expected: [1, 8], tolerance: { relative: 0.1 }, close: false },
  { actual: [1.5, 8], expected: [1, 8], tolerance: { of_largest: 0.1 }, close: true },
  { actual: [2, Infinity], expected: [1, Infinity], tolerance: { of_largest: 0.1 }, close: false },
  { actual: [1], expected: [Infinity], tolerance: { relative: 0.1 }, close: false },
  { actual: [NaN], expected: [1], tolerance: { absolute: 9 }, close: false },
  { actual: [1], expected: [NaN], tolerance: { absolute: 9 }, close: false },
  { actual: [NaN], expected: [NaN], tolerance: {}, close: true },
  { actual: [0], expected: [-0], tolerance: {}, close: false },
  { actual: [1, 1], expected: [1], tolerance: { absolute: 9 }, close: false },
])('$actual against $expected within $tolerance', ({ actual, expected, tolerance, close }) => {
  expect(findError(floats(...actual), floats(...expected), tolerance) === undefined).toBe(close);
});

test('integers must be exact, whatever the tolerance', () => {
  const int64 = (value: bigint): PlainTensor => ({
    type: 'int64',
    data: BigInt64Array.of(value),
    dims: [],
  });
  expect(findError(int64(2n ** 60n + 1n), int64(2n ** 60n), { relative: 0.1 })).toBe(
    'has 1152921504606846977 at index 0, not 1152921504606846976',
  );
});

test('float16 is compared by value', () => {
  const data = Uint16Array.of(0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00, 0x7e00);
  const values = Array.from(valuesOf({ type: 'float16', data, dims: [6] }));
  expect(values).toEqual([1, -2.5, 2 ** -24, 65504, -Infinity, NaN]);
});

test('a negative NaN is stray', () => {
  const data = new Float32Array(Uint32Array.of(0x7fc00000, 0xffc00000).buffer);
  expect(findStrayNan({ type: 'float32', data, dims: [2] })).toBe(
    'has a NaN with bytes 0000c0ff at index 1',
  );
});
