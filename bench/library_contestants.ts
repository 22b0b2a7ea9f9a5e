// Contestants that are JavaScript libraries, in Node or in a page. Each is handed its library, so
// that a race loads only those that it needs.
import type * as Onnxruntime from 'onnxruntime-web';
import type * as Twinfer from 'twinfer';

import type { PlainTensor } from '../tests/cases/npy.ts';
import type { Contestant, Tensors } from './contestant.ts';

interface Session<Tensor> {
  run(feeds: Record<string, Tensor>): Promise<Record<string, Record<keyof PlainTensor, unknown>>>;
  release(): Promise<void>;
}

function mapValues<From, To>(record: Record<string, From>, convert: (value: From) => To) {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, convert(value)]));
}

function contestantOf<Tensor>(
  session: Session<Tensor>,
  feeds: Record<string, Tensor>,
  variant: string,
): Contestant {
  return {
    variant,
    async outputs() {
      const outputs = await session.run(feeds);
      return mapValues(outputs, ({ type, data, dims }) => ({ type, data, dims }) as PlainTensor);
    },
    async bestOf(runs) {
      let best = Infinity;
      for (let run = 0; run < runs; run++) {
        const start = performance.now();
        await session.run(feeds);
        best = Math.min(best, performance.now() - start);
      }
      return best;
    },
    release: () => session.release(),
  };
}

export async function enterTwinfer(
  twinfer: typeof Twinfer,
  model: string,
  inputs: Tensors,
  reproducible: boolean,
) {
  const session = await twinfer.InferenceSession.create(model, {
    reproducible,
    intraOpNumThreads: 1,
  });
  const feeds = mapValues(inputs, ({ type, data, dims }) => new twinfer.Tensor(type, data, dims));
  return contestantOf(session, feeds, session.arithmetic);
}

export async function enterOnnxruntime(
  ort: typeof Onnxruntime,
  model: string,
  inputs: Tensors,
  { provider, threads }: { provider: 'cpu' | 'wasm'; threads: number },
) {
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create(model, {
    executionProviders: [provider],
    graphOptimizationLevel: 'all',
    intraOpNumThreads: threads,
    logSeverityLevel: 3,
  });
  const feeds = mapValues(inputs, ({ type, data, dims }) => new ort.Tensor(type, data, dims));
  return contestantOf(session, feeds, ort.env.versions.common);
}
