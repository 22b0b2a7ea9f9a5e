// Tensors in NumPy's .npy files, as the CLI reads and writes them.
import { readFileSync, writeFileSync } from 'node:fs';

import { dump, parse } from 'npyjs';

const NPY_CODES = {
  bool: 'b1',
  int8: 'i1',
  int16: 'i2',
  int32: 'i4',
  int64: 'i8',
  uint8: 'u1',
  uint16: 'u2',
  uint32: 'u4',
  uint64: 'u8',
  float16: 'f2',
  float32: 'f4',
  float64: 'f8',
} as const;

export type ElementType = keyof typeof NPY_CODES;

export type Elements =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

/** What `new Tensor(type, data, dims)` takes: bool is a Uint8Array, and float16 its bits. */
export interface PlainTensor {
  type: ElementType;
  data: Elements;
  dims: readonly number[];
}

export function bytesOf({ data }: { data: ArrayBufferView }): Buffer {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

export function readNpy(path: string): PlainTensor {
  const file = new Uint8Array(readFileSync(path));
  const { data, shape, dtype, fortranOrder } = parse(file.buffer, { convertFloat16: false });
  const type = (Object.keys(NPY_CODES) as ElementType[]).find((name) => NPY_CODES[name] === dtype);
  if (type === undefined || fortranOrder) {
    throw new Error(`${path} is not a row-major array of a type that twinfer has`);
  }
  // npyjs turns bools into true and false, which would hide a byte that is neither 0 nor 1.
  const elements =
    type === 'bool' ? file.slice(file.length - (data as Uint8Array).length) : (data as Elements);
  return { type, data: elements, dims: shape };
}

export function writeNpy(path: string, { type, data, dims }: PlainTensor): void {
  writeFileSync(path, new Uint8Array(dump(data, [...dims], { dtype: NPY_CODES[type] })));
}
