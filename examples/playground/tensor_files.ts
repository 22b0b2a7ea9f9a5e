// Tensors as NumPy's files, which the CLI also reads.
import { unzipSync } from 'fflate';
import { dump, parse, type DType } from 'npyjs';
import { Tensor } from 'twinfer';

export type Feeds = Record<string, Tensor>;

const NUMPY_TYPES = new Map<Tensor.Type, DType>([
  ['bool', 'b1'],
  ['int8', 'i1'],
  ['int16', 'i2'],
  ['int32', 'i4'],
  ['int64', 'i8'],
  ['uint8', 'u1'],
  ['uint16', 'u2'],
  ['uint32', 'u4'],
  ['uint64', 'u8'],
  ['float16', 'f2'],
  ['float32', 'f4'],
  ['float64', 'f8'],
]);

export function toNpy({ type, data, dims }: Tensor): ArrayBuffer {
  const dtype = NUMPY_TYPES.get(type);
  if (!dtype) throw new Error(`NumPy has no ${type}`);
  return dump(data, [...dims], { dtype });
}

export function fromNpy(bytes: ArrayBuffer): Tensor {
  const { dtype, data, shape, fortranOrder } = parse(bytes, { convertFloat16: false });
  const [type] = [...NUMPY_TYPES].find((types) => types[1] === dtype) ?? [];
  if (!type) throw new Error(`no tensor has NumPy's type ${dtype}`);
  if (fortranOrder) throw new Error('it is in Fortran order; save numpy.ascontiguousarray of it');
  return new Tensor(type, data as Tensor.DataType, shape);
}

/** The arrays that are for these inputs, by name or, as numpy.savez numbers them, in order. */
export function fromNpz(
  bytes: ArrayBuffer,
  inputs: readonly string[],
): { tensors: Map<string, Tensor>; unused: string[] } {
  const members = Object.entries(unzipSync(new Uint8Array(bytes)));
  const tensors = new Map<string, Tensor>();
  const unused: string[] = [];
  for (const [member, npy] of members) {
    const name = member.replace(/\.npy$/i, '');
    const isOnly = members.length === 1 && inputs.length === 1;
    const input = inputs.includes(name)
      ? name
      : inputs[isOnly ? 0 : Number(/^arr_(\d+)$/.exec(name)?.[1])];
    if (input === undefined) unused.push(name);
    else tensors.set(input, fromNpy(npy.slice().buffer));
  }
  if (tensors.size === 0) throw new Error(`it has none of the inputs: ${inputs.join(', ')}`);
  return { tensors, unused };
}

export function hasNumpyType({ type }: Tensor): boolean {
  return NUMPY_TYPES.has(type);
}
