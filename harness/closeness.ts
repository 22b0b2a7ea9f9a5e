// Compares a tensor with values that another implementation computed.
import { bytesOf, type ElementType, type PlainTensor } from './npy.ts';

/** A float may be off by the sum of these. With none, even the sign of a zero must match. */
export interface Tolerance {
  absolute?: number;
  /** Times the expected element. */
  relative?: number;
  /** Times the largest finite element expected. */
  of_largest?: number;
}

/** Quiet, positive and without a payload, as little-endian bytes. */
const CANONICAL_NANS: Partial<Record<ElementType, string>> = {
  float16: '007e',
  float32: '0000c07f',
  float64: '000000000000f87f',
};

function fromFloat16(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 0x400;
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : NaN;
  return sign * (exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15));
}

export function valuesOf({ type, data }: PlainTensor): ArrayLike<number | bigint> {
  return type === 'float16' ? Float32Array.from(data as Uint16Array, fromFloat16) : data;
}

export function describeShape({ type, dims }: PlainTensor): string {
  return `${type} [${dims.join()}]`;
}

function largestFinite(values: ArrayLike<number | bigint>): number {
  let largest = 0;
  for (let index = 0; index < values.length; index++) {
    const size = Math.abs(Number(values[index]));
    if (size > largest && size < Infinity) largest = size;
  }
  return largest;
}

/** Says how `actual` is too far from `expected`, if it is. */
export function findError(
  actual: PlainTensor,
  expected: PlainTensor,
  { absolute = 0, relative = 0, of_largest = 0 }: Tolerance,
): string | undefined {
  if (describeShape(actual) !== describeShape(expected)) {
    return `is ${describeShape(actual)}, not ${describeShape(expected)}`;
  }
  const values = valuesOf(actual);
  const wanted = valuesOf(expected);
  const exact = !expected.type.startsWith('float') || absolute + relative + of_largest === 0;
  const floor = absolute + of_largest * largestFinite(wanted);
  for (let index = 0; index < wanted.length; index++) {
    if (Object.is(values[index], wanted[index])) continue;
    const target = Number(wanted[index]);
    const error = Math.abs(Number(values[index]) - target);
    if (!exact && Number.isFinite(target) && error <= floor + relative * Math.abs(target)) continue;
    const show = (value: unknown) => (Object.is(value, -0) ? '-0' : String(value));
    return `has ${show(values[index])} at index ${String(index)}, not ${show(wanted[index])}`;
  }
  return undefined;
}

/** Says where a tensor has a NaN in any form but the one that may leave the engine. */
export function findStrayNan(tensor: PlainTensor): string | undefined {
  const values = valuesOf(tensor);
  const width = tensor.data.BYTES_PER_ELEMENT;
  for (let index = 0; index < values.length; index++) {
    if (!Number.isNaN(values[index])) continue;
    const bytes = bytesOf(tensor).toString('hex', index * width, (index + 1) * width);
    if (bytes !== CANONICAL_NANS[tensor.type]) {
      return `has a NaN with bytes ${bytes} at index ${String(index)}`;
    }
  }
  return undefined;
}
