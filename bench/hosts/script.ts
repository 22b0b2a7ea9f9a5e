// What runs beside the libraries, in a page or in a Node process. twinfer has onnxruntime's API, so
// the same code times both. It imports neither until it is asked to.
import type * as Twinfer from 'twinfer';
import type { TracedStep } from 'twinfer/experimental';

import type { Tensors } from '../../harness/case_folder.ts';
import type { PlainTensor } from '../../harness/npy.ts';
import { floats, integers, named } from '../../harness/tensors.ts';

export interface Entry {
  /** What to import. */
  library: string;
  /** A URL or a path. */
  model: string;
  inputs: Tensors;
  options: Twinfer.InferenceSession.SessionOptions & { intraOpNumThreads: number };
}

interface Entrant {
  library: typeof Twinfer;
  session: Twinfer.InferenceSession;
  feeds: Record<string, Twinfer.Tensor>;
}

const PAST = 'past_key_values.';

const entrants = new Map<number, Entrant>();
let entries = 0;

function entrant(id: number): Entrant {
  const found = entrants.get(id);
  if (found === undefined) throw new Error(`session ${id} has been released`);
  return found;
}

function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

function feedsOf(library: typeof Twinfer, inputs: Tensors) {
  return mapValues(inputs, ({ type, data, dims }) => new library.Tensor(type, data, dims));
}

export async function enter({ library: specifier, model, inputs, options }: Entry) {
  const library = ((await import(specifier)) as { default: typeof Twinfer }).default;
  // onnxruntime-web takes its count from here, and writes back the one that it got.
  library.env.wasm.numThreads = options.intraOpNumThreads;
  const session = await library.InferenceSession.create(model, options);
  if (options.executionProviders?.[0] === 'cpu' && session.engine === 'wasm') {
    throw new Error('twinfer has no addon for this machine');
  }
  const id = entries++;
  entrants.set(id, { library, session, feeds: feedsOf(library, inputs) });
  const threads = Object.hasOwn(session, 'arithmetic')
    ? session.threads
    : library.env.wasm.numThreads;
  return { id, threads: threads ?? NaN };
}

export const version = (id: number) => entrant(id).library.env.versions.common;

export async function kernels(id: number) {
  const { instructionSetOf } = await import('twinfer/experimental');
  const { session } = entrant(id);
  return `${instructionSetOf(session)}, ${session.arithmetic}`;
}

export async function release(id: number) {
  await entrant(id).session.release();
  entrants.delete(id);
}

export const memory = (id: number) => entrant(id).session.memory();

export async function outputs(id: number): Promise<Tensors> {
  const { session, feeds } = entrant(id);
  const tensors = await session.run(feeds);
  return mapValues(tensors, ({ type, data, dims }) => ({ type, data, dims }) as PlainTensor);
}

/** Runs that are shorter than `leastTimingMs` are timed several at once, and averaged. */
export async function bestIn(id: number, milliseconds: number, leastTimingMs: number) {
  const { session, feeds } = entrant(id);
  const end = performance.now() + milliseconds;
  let best = Infinity;
  do {
    const start = performance.now();
    let runs = 0;
    let elapsed;
    do {
      await session.run(feeds);
      runs++;
      elapsed = performance.now() - start;
    } while (elapsed < leastTimingMs);
    best = Math.min(best, elapsed / runs);
  } while (performance.now() < end);
  return best;
}

/** Callers that each await one run after another. Gives a run's share of the time, in milliseconds. */
export async function serve(id: number, callers: number, milliseconds: number) {
  const { session, feeds } = entrant(id);
  const start = performance.now();
  let [runs, lastTick, longestStall] = [0, start, 0];
  const tick = () => {
    longestStall = Math.max(longestStall, performance.now() - lastTick);
    lastTick = performance.now();
  };
  const ticking = setInterval(tick, 1);
  const call = async () => {
    do {
      await session.run(feeds);
      runs++;
    } while (performance.now() < start + milliseconds);
  };
  await Promise.all(Array.from({ length: callers }, call));
  clearInterval(ticking);
  tick();
  return { milliseconds: (performance.now() - start) / runs, longestStall };
}

/** The time from before the import until the first outputs. */
export async function firstResult(entry: Entry) {
  const start = performance.now();
  const { id } = await enter(entry);
  await outputs(id);
  return { id, milliseconds: performance.now() - start };
}

/** Empties a decoder's cache. */
export function forget(id: number, emptyCacheShape: number[]) {
  const decoder = entrant(id);
  const names = decoder.session.inputNames.filter((name) => name.startsWith(PAST));
  const cache = names.map((name) => [name, floats(new Float32Array(), emptyCacheShape)] as const);
  decoder.feeds = feedsOf(decoder.library, Object.fromEntries(cache));
}

/** One run of a decoder, whose outputs become the next run's cache, as in transformers.js. */
export async function decode(id: number, tokens: number[], cached: number) {
  const { library, session, feeds } = entrant(id);
  const mask = Array<number>(cached + tokens.length).fill(1);
  const start = performance.now();
  const fresh = feedsOf(library, {
    input_ids: integers(tokens, [1, tokens.length]),
    attention_mask: integers(mask, [1, mask.length]),
  });
  const results = (await session.run({ ...feeds, ...fresh })) as Tensors;
  for (const name of Object.keys(feeds)) {
    feeds[name] = named(results, name.replace(PAST, 'present.')) as Twinfer.Tensor;
  }
  const milliseconds = performance.now() - start;
  const all = named(results, 'logits').data as Float32Array;
  const last = all.slice(-all.length / tokens.length);
  return { milliseconds, logits: floats(last, [last.length]) };
}

/** twinfer's steps, each with its least time in so many runs. */
export async function bestSteps(id: number, runs: number) {
  const { runTraced } = await import('twinfer/experimental');
  const { session, feeds } = entrant(id);
  let best: TracedStep[] = [];
  for (let run = 0; run < runs; run++) {
    const { steps } = await runTraced(session, feeds);
    best = steps.map((step, index) => ({
      ...step,
      milliseconds: Math.min(step.milliseconds, best[index]?.milliseconds ?? Infinity),
    }));
  }
  return best;
}
