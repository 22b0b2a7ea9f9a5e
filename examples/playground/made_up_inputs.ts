// Inputs to run a model on until the user gives some.
import { Tensor, type InferenceSession } from 'twinfer';

import { formatShape } from './formats.ts';
import type { Feeds } from './tensor_files.ts';

type Input = InferenceSession.ValueMetadata;

/** The sizes of the dimensions that may vary, by name. */
export type FreeSizes = Map<string, number>;

const MOST_ELEMENTS = 2 ** 25;
const PICTURE_SIDE = 224;
const SEQUENCE_LENGTH = 32;
const FLOAT16_ONE = 0x3c00;

function shapeOf({ name, shape }: Input): readonly (number | string)[] {
  return shape.map((size, axis) => (size === '' ? `${name}[${axis}]` : size));
}

export function guessFreeSizes(inputs: readonly Input[]): FreeSizes {
  const sizes: FreeSizes = new Map();
  for (const shape of inputs.map(shapeOf)) {
    const length = shape.length === 4 && shape.includes(3) ? PICTURE_SIDE : SEQUENCE_LENGTH;
    shape.forEach((size, axis) => {
      if (typeof size === 'string' && !sizes.has(size)) sizes.set(size, axis === 0 ? 1 : length);
    });
  }
  return sizes;
}

/** From 0 to 1, and the same each time, so that fingerprints can be compared between visits. */
function noise(count: number): Float32Array {
  let state = 1;
  return new Float32Array(count).map(() => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  });
}

/** Integers are ones, which suit token numbers and masks alike. */
function madeUp(type: Tensor.Type, dims: number[], count: number): Tensor {
  if (type === 'float32') return new Tensor(type, noise(count), dims);
  if (type === 'float64') return new Tensor(type, new Float64Array(noise(count)), dims);
  if (type === 'float16') return new Tensor(type, new Uint16Array(count).fill(FLOAT16_ONE), dims);
  return new Tensor(type, new Array<number>(count).fill(1), dims);
}

export function makeUpFeeds(inputs: readonly Input[], sizes: FreeSizes): Feeds {
  const feeds = inputs.map((input) => {
    const dims = shapeOf(input).map((size) => (typeof size === 'string' ? sizes.get(size)! : size));
    const count = dims.reduce((product, size) => product * size, 1);
    if (count > MOST_ELEMENTS) {
      throw new Error(`input "${input.name}" is too large to make up at ${formatShape(dims)}`);
    }
    return [input.name, madeUp(input.type, dims, count)] as const;
  });
  return Object.fromEntries(feeds);
}
