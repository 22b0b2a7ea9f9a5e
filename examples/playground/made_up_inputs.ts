// Inputs to run a model on until the user gives some.
import type { InferenceSession, Tensor } from 'twinfer';

import { formatShape } from './formats.ts';
import { tensorOf } from './media.ts';
import {
  describeInput,
  isSampleRate,
  namedShape,
  nextStateOf,
  type Input,
} from './model_inputs.ts';

/** The sizes of the dimensions that may vary, by name. */
export type FreeSizes = ReadonlyMap<string, number>;

const MOST_ELEMENTS = 2 ** 25;
const PICTURE_SIDE = 224;
const SEQUENCE_LENGTH = 32;
export const USUAL_WINDOW = 512;

function usualSize(input: Input, axis: number, session: InferenceSession): number {
  const { isImage, mayBeRecording, rowAxis = 0 } = describeInput(input);
  const name = String(input.shape[axis]);
  if (isImage && (axis === rowAxis || axis === rowAxis + 1)) return PICTURE_SIDE;
  if (axis === 0 || /^batch/i.test(name) || nextStateOf(input, session)) return 1;
  if (isImage) return 3;
  const hears = mayBeRecording && session.inputMetadata.some(isSampleRate);
  return hears ? USUAL_WINDOW : SEQUENCE_LENGTH;
}

export function guessFreeSizes(session: InferenceSession): FreeSizes {
  const sizes = new Map<string, number>();
  for (const input of session.inputMetadata) {
    namedShape(input).forEach((size, axis) => {
      if (typeof size === 'string' && !sizes.has(size))
        sizes.set(size, usualSize(input, axis, session));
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

/** Without `value`, floats are noise, and integers are ones, which suit tokens and masks alike. */
export function makeUp(input: Input, sizes: FreeSizes, value?: number): Tensor {
  const dims = namedShape(input).map((size) =>
    typeof size === 'string' ? sizes.get(size)! : size,
  );
  const count = dims.reduce((product, size) => product * size, 1);
  if (count > MOST_ELEMENTS) {
    throw new Error(`input "${input.name}" is too large to make up at ${formatShape(dims)}`);
  }
  const isNoise = value === undefined && input.type.includes('float');
  return tensorOf({
    type: input.type,
    dims,
    values: isNoise ? noise(count) : new Float32Array(count).fill(value ?? 1),
  });
}
