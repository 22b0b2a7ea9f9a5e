// Makes models' inputs, and picks from their outputs.
import type { Tensors } from './case_folder.ts';
import type { PlainTensor } from './npy.ts';

export function floats(data: Float32Array, dims: readonly number[]): PlainTensor {
  return { type: 'float32', data, dims };
}

export function integers(values: number[], dims: readonly number[]): PlainTensor {
  return { type: 'int64', data: BigInt64Array.from(values, BigInt), dims };
}

export function named(tensors: Tensors, name: string): PlainTensor {
  const tensor = tensors[name];
  if (tensor === undefined) throw new Error(`there is no tensor "${name}"`);
  return tensor;
}

export function only(tensors: Tensors): PlainTensor {
  const [tensor, ...others] = Object.values(tensors);
  if (tensor === undefined || others.length > 0) throw new Error('there is not just one tensor');
  return tensor;
}

export function indexOfLargest(values: Float32Array | number[]): number {
  return values.indexOf(Math.max(...values));
}
