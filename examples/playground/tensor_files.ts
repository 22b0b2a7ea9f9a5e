// Tensors as NumPy's files, which the CLI also reads.
import { unzipSync } from 'fflate';
import { dump, parse, type DType } from 'npyjs';
import { Tensor } from 'twinfer';

import { photoTensor } from '../classify_photo/photo_tensor.ts';
import { messageOf } from './elements.ts';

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

export function holdsTensors(file: File): boolean {
  return /\.np[yz]$/i.test(file.name) || file.type.startsWith('image/');
}

function withoutExtension(name: string): string {
  return name.replace(/\.npy$/i, '');
}

/** A .npy file is for the input of its name, or for the only one. */
function inputOfNpy(file: File, names: string[]): string {
  const name = names.length === 1 ? names[0]! : withoutExtension(file.name);
  if (names.includes(name)) return name;
  throw new Error(`name it after one of the inputs: ${names.join(', ')}`);
}

async function readPhoto(file: File, present: Feeds): Promise<Feeds> {
  const [name, tensor] =
    Object.entries(present).find(([, { dims }]) => dims.length === 4 && dims[1] === 3) ?? [];
  if (!tensor) throw new Error('a photo needs an input of shape [batch,3,height,width]');
  return { [name!]: await photoTensor(file, tensor.dims[2]!, tensor.dims[3]!) };
}

/** The inputs that a .npy file, a .npz file or a photo gives in place of the present ones. */
export async function readFeeds(file: File, present: Feeds): Promise<Feeds> {
  try {
    if (file.type.startsWith('image/')) return await readPhoto(file, present);
    const bytes = await file.arrayBuffer();
    if (!/\.npz$/i.test(file.name)) {
      return { [inputOfNpy(file, Object.keys(present))]: fromNpy(bytes) };
    }
    const members = Object.entries(unzipSync(new Uint8Array(bytes))).map(([member, npy]) => {
      const name = withoutExtension(member);
      if (!Object.hasOwn(present, name)) throw new Error(`the model has no input "${name}"`);
      return [name, fromNpy(npy.slice().buffer)] as const;
    });
    return Object.fromEntries(members);
  } catch (error) {
    throw new Error(`cannot read "${file.name}": ${messageOf(error)}`, { cause: error });
  }
}
