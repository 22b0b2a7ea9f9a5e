// Sorts the files that the user gives into samples, and reads them.
import type { Tensor } from 'twinfer';
import type { Pixels } from 'twinfer/experimental';

import { plainFileName } from './command_line.ts';
import { messageOf } from './elements.ts';
import { formatCount } from './formats.ts';
import { isPhoto, isRecording, readPixels, readSamples } from './media_files.ts';
import { describeInput, type Input } from './model_inputs.ts';
import { fromNpy, fromNpz } from './tensor_files.ts';

/** The files of one run, each with the input that it is for. A .npz file names its own. */
export type Sample = readonly { file: File; input: Input | undefined }[];

/** What the user gave for an input. A typed value has no file. */
export type Source = { file?: File } & (
  | { kind: 'tensor'; tensor: Tensor }
  | { kind: 'photo'; pixels: Pixels }
  | { kind: 'recording'; samples: Float32Array; rate: number }
);
export type Sources = ReadonlyMap<string, Source>;

export function holdsInputs(file: File): boolean {
  return /\.np[yz]$/i.test(file.name) || isPhoto(file) || isRecording(file);
}

export function nameOf(sample: Sample): string {
  return sample.map(({ file }) => file.name).join(' + ');
}

export function cannotRead(file: File, cause: unknown): Error {
  return new Error(`cannot read "${file.name}": ${messageOf(cause)}`, { cause });
}

/** The input whose name is the longest one within the file's, as "ids" is in "ids_2.npy". */
function inputNamedBy(file: File, inputs: readonly Input[]): Input | undefined {
  const stem = file.name.replace(/\.\w+$/, '');
  const words = `_${plainFileName(stem).replaceAll('-', '_')}_`;
  return (
    inputs.find(({ name }) => name === stem) ??
    inputs
      .filter(({ name }) => words.includes(`_${plainFileName(name).replaceAll('-', '_')}_`))
      .sort((a, b) => b.name.length - a.name.length)[0]
  );
}

/** Those that such a file could be for. */
export function inputsTaking(file: File, inputs: readonly Input[]): readonly Input[] {
  if (isRecording(file)) return inputs.filter((input) => describeInput(input).mayBeRecording);
  if (!isPhoto(file)) return inputs;
  const evident = inputs.filter((input) => describeInput(input).isImage);
  return evident.length > 0 || inputs.length > 1 ? evident : inputs;
}

function inputFor(file: File, inputs: readonly Input[]): Input | undefined {
  if (/\.npz$/i.test(file.name)) return undefined;
  const fitting = inputsTaking(file, inputs);
  const isMedia = isPhoto(file) || isRecording(file);
  const input =
    inputNamedBy(file, fitting) ?? (isMedia || fitting.length === 1 ? fitting[0] : undefined);
  if (input) return input;
  throw cannotRead(
    file,
    isMedia
      ? `no input has the shape of ${isPhoto(file) ? 'a photo' : 'a recording'}`
      : `name it after one of the inputs: ${inputs.map(({ name }) => name).join(', ')}`,
  );
}

/** The first file for each input makes the first sample, and so on. An input's only file is in all. */
export function samplesIn(files: readonly File[], inputs: readonly Input[]): Sample[] {
  const columns = new Map<Input | undefined, File[]>();
  for (const file of files.toSorted((a, b) =>
    a.name.localeCompare(b.name, 'en', { numeric: true }),
  )) {
    const input = inputFor(file, inputs);
    columns.set(input, [...(columns.get(input) ?? []), file]);
  }
  const count = Math.max(0, ...Array.from(columns.values(), ({ length }) => length));
  for (const [input, { length }] of columns) {
    if (length === 1 || length === count) continue;
    const whose = input ? `input "${input.name}" has` : 'the archives are';
    throw new Error(`${whose} ${formatCount(length, 'file')}, but there are ${count} samples`);
  }
  return Array.from({ length: count }, (_, row) =>
    Array.from(columns, ([input, column]) => ({ input, file: column[row] ?? column[0]! })),
  );
}

export async function readRecording(file: File, rate: number): Promise<Source> {
  return { kind: 'recording', file, samples: await readSamples(file, rate), rate };
}

async function sourceIn(file: File, rate: number): Promise<Source> {
  if (isPhoto(file)) return { kind: 'photo', file, pixels: await readPixels(file) };
  if (isRecording(file)) return readRecording(file, rate);
  return { kind: 'tensor', file, tensor: fromNpy(await file.arrayBuffer()) };
}

/** `unused` has the names in archives that are not inputs. */
export async function readSample(
  sample: Sample,
  inputs: readonly Input[],
  sampleRate: number,
): Promise<{ sources: Sources; unused: string[] }> {
  const sources = new Map<string, Source>();
  const unused: string[] = [];
  const names = inputs.map(({ name }) => name);
  for (const { file, input } of sample) {
    try {
      if (input) {
        sources.set(input.name, await sourceIn(file, sampleRate));
        continue;
      }
      const archive = fromNpz(await file.arrayBuffer(), names);
      for (const [name, tensor] of archive.tensors)
        sources.set(name, { kind: 'tensor', file, tensor });
      unused.push(...archive.unused);
    } catch (error) {
      throw cannotRead(file, error);
    }
  }
  return { sources, unused };
}
