// Reads the arguments of InferenceSession.run, in each of onnxruntime's forms.
import { bytesOf } from '../core/element_types.ts';
import { codedError, errorAt, invalidArgument, kindOf, shown } from '../core/errors.ts';
import { toTensor, type Tensor, type TensorLike } from '../core/tensor.ts';
import { unreadElementsOf } from '../core/unread_tensor.ts';
import type { Stopping } from '../engine/engine.ts';
import { warnOnce } from '../env/warnings.ts';
import { readSignal, RUN_OPTIONS, warnOfUnknown } from './options.ts';

export type Feeds = Readonly<Record<string, TensorLike>>;
/** Output names, or an object that gives each wanted output null or a tensor to fill. */
export type Fetches = readonly string[] | Readonly<Record<string, Tensor | null>>;
export type Outputs = Readonly<Record<string, Tensor>>;

export interface RunOptions {
  /** Among the runs that wait, higher goes first. The default is 0. */
  priority?: number;
  /** Cancels the run, whether it waits or is under way. */
  signal?: AbortSignal;
  /** True cancels every run that has this object for its options, even if it is set later. */
  terminate?: boolean;
  /** onnxruntime's other options are accepted, and have no effect. */
  [option: string]: unknown;
}

/** What may follow the feeds in a call of `run`. */
export type AfterFeeds = [options?: RunOptions] | [fetches: Fetches, options?: RunOptions];

export interface RunControls {
  priority: number;
  signal: AbortSignal | undefined;
  stopping: Stopping;
  /** Undefined if the run has no options, and so cannot be. */
  isCancelled: (() => boolean) | undefined;
}

export interface RunRequest {
  inputs: [name: string, tensor: Tensor][];
  /** The outputs to return, each with the caller's own tensor to fill if there is one. */
  fetches: Map<string, Tensor | null> | undefined;
  controls: RunControls;
}

const DEFAULT_CONTROLS: RunControls = {
  priority: 0,
  signal: undefined,
  stopping: 'never',
  isCancelled: undefined,
};

export function tensorAt(place: string, value: unknown): Tensor {
  try {
    return toTensor(value);
  } catch (error) {
    throw errorAt(place, 'invalid_input', error);
  }
}

function isTensor(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Array.isArray((value as Tensor).dims);
}

export function readFeeds(feeds: unknown): RunRequest['inputs'] {
  if (kindOf(feeds) !== 'Object' || isTensor(feeds)) {
    const given = isTensor(feeds) ? 'a tensor' : kindOf(feeds);
    throw invalidArgument(`feeds must be an object with a tensor for each input, not ${given}`);
  }
  const entries = Object.entries(feeds as object);
  return entries.map(([name, value]) => [
    name,
    unreadElementsOf(value) ? (value as Tensor) : tensorAt(`input "${name}"`, value),
  ]);
}

export function withoutExtraFeeds(feeds: unknown, names: ReadonlySet<string>): unknown {
  if (kindOf(feeds) !== 'Object' || isTensor(feeds)) return feeds;
  const isKnown = ([name]: [string, unknown]) => {
    if (!names.has(name)) warnOnce(`the feed ${JSON.stringify(name)} is no input, and is ignored`);
    return names.has(name);
  };
  return Object.fromEntries(Object.entries(feeds as object).filter(isKnown));
}

function readFetches(argument: unknown, outputNames: readonly string[]): RunRequest['fetches'] {
  if (argument == null) return undefined;
  const checkedName = (name: unknown) => {
    if (typeof name === 'string') return name;
    throw invalidArgument(`fetches must hold output names, not ${kindOf(name)}`);
  };
  if (Array.isArray(argument)) {
    if (argument.length === 0) throw invalidArgument('fetches must name at least one output');
    return new Map(Array.from(argument, (name: unknown) => [checkedName(name), null]));
  }
  if (kindOf(argument) !== 'Object' || isTensor(argument)) {
    const given = isTensor(argument) ? 'a tensor' : kindOf(argument);
    throw invalidArgument(`fetches must be an array of output names or an object, not ${given}`);
  }
  // An object that gives no output a tensor or null is the run's options.
  const fetches = Object.entries(argument).filter(
    ([name, value]) => isTensor(value) || (value === null && outputNames.includes(name)),
  ) as [string, Tensor | null][];
  return fetches.length > 0 ? new Map(fetches) : undefined;
}

function readControls(options: unknown): RunControls {
  if (options == null) return DEFAULT_CONTROLS;
  if (kindOf(options) !== 'Object') {
    throw invalidArgument(`the options must be an object, not ${kindOf(options)}`);
  }
  const given = options as { priority?: number; signal?: unknown; terminate?: unknown };
  const { priority = 0 } = given;
  if (typeof priority !== 'number' || (priority | 0) !== priority) {
    throw invalidArgument(`priority must be a 32-bit integer, not ${shown(priority)}`);
  }
  const signal = readSignal(given.signal);
  warnOfUnknown('run option', given, RUN_OPTIONS);
  const isCancelled = () => signal?.aborted === true || given.terminate === true;
  return { priority, signal, stopping: signal ? 'signal' : 'maybe', isCancelled };
}

export function readRunArguments(
  [feeds, second, third]: unknown[],
  outputNames: readonly string[],
): RunRequest {
  const inputs = readFeeds(feeds);
  const fetches = readFetches(second, outputNames);
  return { inputs, fetches, controls: readControls(fetches ? third : (third ?? second)) };
}

/** Copies an output into the tensor that the caller gave for it, and returns that tensor. */
export function fillFetch(name: string, target: Tensor, output: Tensor): Tensor {
  const place = `output "${name}"`;
  const room = tensorAt(place, target);
  const [made, given] = [output, room].map(({ type, dims }) => `${type} [${dims.join()}]`);
  if (made !== given) {
    throw codedError(
      'invalid_input',
      `${place} is ${String(made)}, but the tensor given for it is ${String(given)}`,
    );
  }
  if (room.type === 'string') Object.assign(room.data, output.data);
  else bytesOf(room.data).set(bytesOf(output.data));
  return target;
}
