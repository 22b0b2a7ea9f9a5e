// Tells the models whose runs should settle before the caller's next event, as all do in
// onnxruntime-web. Code that handles a stream often relies on that: it starts a run for each event,
// awaits none, and feeds each the state that the last one gave.
import type { SessionDescription, TensorDescription } from './engine.ts';

/** A 'stateful' model gives an output that its next run takes. A 'small' one has short runs. */
export type ModelKind = 'stateful' | 'small' | 'large';

/** A larger model could not keep up with a stream, and would stall a page while it loads. */
const MOST_STATEFUL_BYTES = 64 * 2 ** 20;
const MOST_SMALL_BYTES = 4 * 2 ** 20;
/** A frame of sound or a thumbnail, but no photo. */
const MOST_SMALL_ELEMENTS = 2 ** 14;

function freeDimensions(shape: (number | string)[]): number {
  return shape.filter((size) => typeof size === 'string').length;
}

function fits(output: TensorDescription, { type, shape }: TensorDescription): boolean {
  if (output.type !== type || !output.shape || !shape) return output.type === type;
  const agrees = (size: number | string, axis: number) =>
    size === shape[axis] || typeof size === 'string' || typeof shape[axis] === 'string';
  return output.shape.length === shape.length && output.shape.every(agrees);
}

/** A decoder's cache has a free batch and a free length. It belongs to a loop that awaits. */
function mayBeState({ shape = [] }: TensorDescription): boolean {
  return freeDimensions(shape) <= 1 || freeDimensions(shape) === shape.length;
}

function isSmall({ shape }: TensorDescription): boolean {
  if (!shape || freeDimensions(shape) > 1) return false;
  const sizes = shape.filter((size) => typeof size === 'number');
  return sizes.reduce((count, size) => count * size, 1) <= MOST_SMALL_ELEMENTS;
}

export function kindOfModel(
  { inputs, outputs }: Pick<SessionDescription, 'inputs' | 'outputs'>,
  bytes: number,
): ModelKind {
  const isState = (input: TensorDescription) =>
    mayBeState(input) && outputs.some((output) => fits(output, input));
  const hasState = inputs.length > 1 && outputs.length > 1 && inputs.some(isState);
  if (hasState && bytes <= MOST_STATEFUL_BYTES) return 'stateful';
  return bytes <= MOST_SMALL_BYTES && inputs.every(isSmall) ? 'small' : 'large';
}
