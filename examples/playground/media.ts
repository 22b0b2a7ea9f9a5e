// The CLI's code for photos, recordings, boxes and pictures, and the way between it and tensors.
import { Tensor } from 'twinfer';
import { loadMedia, type NumberArray } from 'twinfer/experimental';

declare const Float16Array: new (values: Float32Array) => { buffer: ArrayBuffer };

export const media = await loadMedia();

/** Nothing for a type whose array holds bits, or text. */
export function elementsOf({ type, data }: Tensor): ArrayLike<number | bigint> | undefined {
  if (type === 'bfloat16') {
    return new Float32Array(Uint32Array.from(data as Uint16Array, (bits) => bits << 16).buffer);
  }
  return /^(bool|float(16|32|64)|u?int(8|16|32|64))$/.test(type) && !Array.isArray(data)
    ? data
    : undefined;
}

/** Of the tensors that hold numbers. */
export function arraysOf(tensors: Readonly<Record<string, Tensor>>): NumberArray[] {
  return Object.entries(tensors).flatMap(([name, tensor]) => {
    const elements = elementsOf(tensor);
    if (!elements) return [];
    const values =
      elements instanceof Float32Array ? elements : Float32Array.from(elements, Number);
    return [{ name, type: tensor.type, dims: tensor.dims, values }];
  });
}

export function tensorOf({ type, dims, values }: Omit<NumberArray, 'name'>): Tensor {
  if (type === 'float32') return new Tensor(type, values, dims);
  if (type === 'uint8') return new Tensor(type, new Uint8Array(values), dims);
  if (type === 'float16')
    return new Tensor(type, new Uint16Array(new Float16Array(values).buffer), dims);
  if (type === 'bfloat16') {
    const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
    // To the nearest, and a tie to the even one.
    return new Tensor(
      type,
      Uint16Array.from(bits, (each) => (each + 0x7fff + ((each >>> 16) & 1)) >>> 16),
      dims,
    );
  }
  return new Tensor(type, Array.from(values), dims);
}
