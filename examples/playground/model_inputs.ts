// What a model's declarations tell of its inputs.
import type { InferenceSession } from 'twinfer';

import { media } from './media.ts';

export type Input = InferenceSession.ValueMetadata;

/** With a name for each dimension that may vary. */
export function namedShape({ name, shape }: Input): readonly (number | string)[] {
  return shape.map((size, axis) => (size === '' ? `${name}[${axis}]` : size));
}

export function describeInput(input: Input): ReturnType<typeof media.describeInput> {
  const holdsNumbers = /^(b?float(16|32|64)|u?int(8|16|32|64))$/.test(input.type);
  return holdsNumbers
    ? media.describeInput(input)
    : { isImage: false, mayBeRecording: false, rowAxis: undefined };
}

export function isSampleRate({ name, shape }: Input): boolean {
  return shape.length <= 1 && /^(sr|sampl(e|ing)_?rate)$/i.test(name);
}

/** The output that gives a recurrent input its next value, as "state_out" does for "state". */
export function nextStateOf(
  input: Input,
  { outputMetadata }: InferenceSession,
): string | undefined {
  const bare = (name: string) => name.replace(/^(in(put)?|prev|past)_|_?(in|0)$/, '');
  const isNext = (name: string) =>
    [
      name,
      name.replace(/^(new|next|out(put)?|present)_/, ''),
      name.replace(/_?(n|out|new|next|1)$/i, ''),
    ].includes(bare(input.name));
  return outputMetadata.find(
    ({ name, type, shape }) =>
      type === input.type &&
      shape.length === input.shape.length &&
      shape.length > 0 &&
      isNext(name),
  )?.name;
}
