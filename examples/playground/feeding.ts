// Makes a model's inputs from what the user gave, and makes up the rest.
import type { InferenceSession } from 'twinfer';
import type { ImageOptions, PlacedPhoto } from 'twinfer/experimental';

import { makeUp, USUAL_WINDOW, type FreeSizes } from './made_up_inputs.ts';
import { media, tensorOf } from './media.ts';
import {
  describeInput,
  isSampleRate,
  namedShape,
  nextStateOf,
  type Input,
} from './model_inputs.ts';
import { cannotRead, type Source, type Sources } from './samples.ts';
import type { Feeds } from './tensor_files.ts';

export interface Settings {
  image: ImageOptions;
  sampleRate: number;
  /** In samples. Without it, a recording is one input if the model allows. */
  window: number | undefined;
  context: number;
  usualSizes: FreeSizes;
  typedSizes: FreeSizes;
}

/** A recording, cut into the inputs of many runs. */
export interface Stream {
  windows: number;
  secondsPerWindow: number;
  feedsOf(window: number): Feeds;
  /** Each input that is fed back, and its output. */
  states: ReadonlyMap<string, string>;
}

export interface Feeding {
  /** For a stream, those of its first run. */
  feeds: Feeds;
  /** The inputs that hold guesses. */
  madeUp: string[];
  /** The size that each free dimension has. */
  sizes: FreeSizes;
  settings: Settings;
  photo?: PlacedPhoto;
  stream?: Stream;
}

/** If the model fixes one side, the other keeps the photo's proportions until the user types it. */
function sizeFor(input: Input, { usualSizes, typedSizes }: Settings): ImageOptions['size'] {
  const { rowAxis } = describeInput(input);
  if (rowAxis === undefined) return undefined;
  const sides = namedShape(input).slice(rowAxis, rowAxis + 2);
  const free = sides.filter((side) => typeof side === 'string');
  if (free.length < 2 && !free.some((side) => typedSizes.has(side))) return undefined;
  const [height, width] = sides.map((side) =>
    typeof side === 'string' ? (typedSizes.get(side) ?? usualSizes.get(side)!) : side,
  );
  return { width: width!, height: height! };
}

function streamOf(
  input: Input,
  samples: Float32Array,
  states: Stream['states'],
  settings: Settings,
): Stream | undefined {
  const { context, sampleRate, image } = settings;
  const length = input.shape.findLast((size) => size !== 1);
  const fixed = typeof length === 'number' ? length - context : undefined;
  const window = settings.window ?? fixed ?? (states.size > 0 ? USUAL_WINDOW : undefined);
  if (window === undefined) return undefined;
  if (window < 1) throw new Error('the context leaves no room for a window');
  const windows = Math.max(Math.ceil(samples.length / window), 1);
  const padded = new Float32Array(context + windows * window);
  padded.set(samples, context);
  const feedsOf = (index: number) => {
    const part = padded.subarray(index * window, (index + 1) * window + context);
    return { [input.name]: tensorOf(media.recordingInput(part, input, image)) };
  };
  return { windows, secondsPerWindow: window / sampleRate, feedsOf, states };
}

export function feed(session: InferenceSession, sources: Sources, settings: Settings): Feeding {
  const inputs = session.inputMetadata;
  const states = new Map<string, string>();
  for (const input of inputs) {
    const output = nextStateOf(input, session);
    if (output !== undefined && !describeInput(input).isImage) states.set(input.name, output);
  }
  const sizes = new Map([...settings.usualSizes, ...settings.typedSizes]);
  const feeding: Feeding = { feeds: {}, madeUp: [], sizes, settings };

  const tensorFrom = (source: Source, input: Input) => {
    if (source.kind === 'tensor') return source.tensor;
    if (source.kind === 'photo') {
      const options = { ...settings.image, size: sizeFor(input, settings) };
      const { array, placement } = media.imageInput(source.pixels, input, options);
      feeding.photo ??= { pixels: source.pixels, placement };
      return tensorOf(array);
    }
    states.delete(input.name);
    feeding.stream = streamOf(input, source.samples, states, settings);
    return (
      feeding.stream?.feedsOf(0)[input.name] ??
      tensorOf(media.recordingInput(source.samples, input, settings.image))
    );
  };
  const given = new Map<string, Feeds[string]>();
  for (const input of inputs) {
    const source = sources.get(input.name);
    if (!source) continue;
    try {
      given.set(input.name, tensorFrom(source, input));
    } catch (error) {
      throw source.file ? cannotRead(source.file, error) : error;
    }
    // What is made up must agree with it.
    const { dims } = given.get(input.name)!;
    namedShape(input).forEach((size, axis) => {
      if (typeof size === 'string' && dims.length === input.shape.length)
        sizes.set(size, dims[axis]!);
    });
  }
  const valueFor = (input: Input) =>
    isSampleRate(input) ? settings.sampleRate : states.has(input.name) ? 0 : undefined;
  feeding.feeds = Object.fromEntries(
    inputs.map((input) => [
      input.name,
      given.get(input.name) ?? makeUp(input, sizes, valueFor(input)),
    ]),
  );
  feeding.madeUp = inputs
    .filter((input) => !given.has(input.name) && !(feeding.stream && valueFor(input) !== undefined))
    .map(({ name }) => name);
  return feeding;
}

/** Runs on each window of a stream in turn, or else once. */
export async function* runsOf(
  session: InferenceSession,
  { feeds, stream }: Feeding,
  signal: AbortSignal,
) {
  for (let window = 0; window < (stream?.windows ?? 1); window++) {
    signal.throwIfAborted();
    feeds = { ...feeds, ...stream?.feedsOf(window) };
    const outputs = await session.run(feeds);
    yield { feeds, outputs };
    const next = Array.from(
      stream?.states ?? [],
      ([input, output]) => [input, outputs[output]!] as const,
    );
    feeds = { ...feeds, ...Object.fromEntries(next) };
  }
}
