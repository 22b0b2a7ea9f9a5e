import { codedError, invalidArgument, kindOf, shown } from './errors.ts';
import { encodeStrings } from './strings.ts';

/** The array that holds each element type. */
export interface ElementArrays {
  float32: Float32Array;
  uint8: Uint8Array;
  int8: Int8Array;
  uint16: Uint16Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  bool: Uint8Array;
  /** A Float16Array where the runtime has one, and otherwise the bits. */
  float16: Uint16Array;
  float64: Float64Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  /** The bits. */
  bfloat16: Uint16Array;
  /** Two elements to a byte, the first in the low bits. */
  uint4: Uint8Array;
  /** Packed as uint4 is. */
  int4: Uint8Array;
  string: string[];
}

export type ElementType = keyof ElementArrays;
export type Elements = ElementArrays[ElementType];

type Numbers = Exclude<Elements, string[]>;

interface ArrayClass {
  readonly name: string;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): Numbers;
  from(values: ArrayLike<unknown>, convert: (value: never) => number | bigint): Elements;
}

const { Float16Array = Uint16Array } = globalThis as { Float16Array?: Uint16ArrayConstructor };

// An array whose type is not stated takes the first row that has its class.
const ROWS: Record<ElementType, { onnxNumber: number; Array: ArrayClass }> = {
  float32: { onnxNumber: 1, Array: Float32Array },
  uint8: { onnxNumber: 2, Array: Uint8Array },
  int8: { onnxNumber: 3, Array: Int8Array },
  uint16: { onnxNumber: 4, Array: Uint16Array },
  int16: { onnxNumber: 5, Array: Int16Array },
  int32: { onnxNumber: 6, Array: Int32Array },
  int64: { onnxNumber: 7, Array: BigInt64Array },
  bool: { onnxNumber: 9, Array: Uint8Array },
  float16: { onnxNumber: 10, Array: Float16Array },
  float64: { onnxNumber: 11, Array: Float64Array },
  uint32: { onnxNumber: 12, Array: Uint32Array },
  uint64: { onnxNumber: 13, Array: BigUint64Array },
  bfloat16: { onnxNumber: 16, Array: Uint16Array },
  uint4: { onnxNumber: 21, Array: Uint8Array },
  int4: { onnxNumber: 22, Array: Uint8Array },
  // Strings have no class of array. This one is never called.
  string: { onnxNumber: 8, Array: String as unknown as ArrayClass },
};

const TYPES = Object.keys(ROWS) as ElementType[];

export function onnxNumberOf(type: ElementType): number {
  return ROWS[type].onnxNumber;
}

export function elementTypeNumbered(onnxNumber: number): ElementType {
  const type = TYPES.find((candidate) => onnxNumberOf(candidate) === onnxNumber);
  return type ?? elementTypeNamed(`ONNX type ${String(onnxNumber)}`);
}

export function isPacked(type: ElementType): boolean {
  return type === 'int4' || type === 'uint4';
}

export function elementTypeNamed(name: string): ElementType {
  if (Object.hasOwn(ROWS, name)) return name as ElementType;
  throw codedError(
    'unsupported',
    `"${name}" tensors are not supported; the types are ${TYPES.join(', ')}`,
  );
}

export function inferElementType(data: unknown): ElementType {
  const kind = kindOf(data);
  if (kind === 'Uint8ClampedArray') return 'uint8';
  if (Array.isArray(data) && typeof data[0] === 'boolean') return 'bool';
  if (Array.isArray(data) && typeof data[0] === 'string') return 'string';
  const type = TYPES.find((candidate) => ROWS[candidate].Array.name === kind);
  if (type !== undefined) return type;
  throw invalidArgument(`cannot infer a tensor's type from ${kind}; name the type first`);
}

/** `data` in the type's own array class. A typed array keeps its buffer. */
export function toElements(type: ElementType, data: unknown): Elements {
  const { Array: Class } = ROWS[type];
  const kind = kindOf(data);
  if (type === 'string') {
    if (Array.isArray(data) && [...(data as unknown[])].every((each) => typeof each === 'string'))
      return data as string[];
    throw invalidArgument('string data must be a plain array of strings');
  }
  if (kind === Class.name) return data as Elements;
  if (
    (type === 'uint8' && kind === 'Uint8ClampedArray') ||
    (type === 'float16' && kind === 'Uint16Array') ||
    (type === 'int4' && kind === 'Int8Array')
  ) {
    const { buffer, byteOffset, length } = data as Numbers;
    return new Class(buffer, byteOffset, length);
  }
  const holdsBits = isPacked(type) || (type.endsWith('float16') && Class.name === 'Uint16Array');
  if (Array.isArray(data) && !holdsBits) return fromValues(type, data);
  const wanted = holdsBits ? `a ${Class.name} of bits` : `a ${Class.name} or a plain array`;
  throw invalidArgument(`${type} data must be ${wanted}, not ${kind}`);
}

function fromValues(type: ElementType, values: unknown[]): Elements {
  const isWide = type.endsWith('int64');
  // Left to the typed array, a nested row or a hole would become NaN or zero in silence.
  const fits = isWide
    ? (value: unknown) => typeof value === 'bigint' || Number.isInteger(value)
    : (value: unknown) => typeof value === 'number' || typeof value === 'boolean';
  const misfit = values.findIndex((value) => !fits(value));
  if (misfit >= 0) {
    const given = shown(values[misfit]);
    throw invalidArgument(`data[${String(misfit)}] is ${given}, which ${type} cannot hold`);
  }
  return ROWS[type].Array.from(values, isWide ? BigInt : Number);
}

/** Strings are encoded, and the bytes of anything else are shared. */
export function bytesOf(view: ArrayBufferView | string[]): Uint8Array {
  if (Array.isArray(view)) return encodeStrings(view);
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function elementsIn(type: ElementType, buffer: ArrayBufferLike): Elements {
  return new ROWS[type].Array(buffer);
}
