// The benchmark's side in Chromium.
import * as ort from 'onnxruntime-web/wasm';
import * as twinfer from 'twinfer';
import { runTraced, type TracedStep } from 'twinfer/experimental';

import type { Contestant, Tensors } from './contestant.ts';
import { enterOnnxruntime, enterTwinfer } from './library_contestants.ts';

export type Engine = 'twinfer' | 'onnxruntime';

ort.env.wasm.wasmPaths = '/onnxruntime/';

const contestants = {} as Record<Engine, Contestant>;

export async function enter(engine: Engine, model: string, inputs: Tensors, reproducible: boolean) {
  contestants[engine] = await (engine === 'twinfer'
    ? enterTwinfer(twinfer, model, inputs, reproducible)
    : enterOnnxruntime(ort, model, inputs, { provider: 'wasm', threads: 1 }));
  return contestants[engine].variant;
}

export const outputs = (engine: Engine) => contestants[engine].outputs();
export const bestOf = (engine: Engine, runs: number) => contestants[engine].bestOf(runs);
export const release = (engine: Engine) => contestants[engine].release();

/** A model's steps, each with its least time in so many runs. */
export async function bestSteps(
  model: string,
  inputs: Tensors,
  { runs, reproducible }: { runs: number; reproducible: boolean },
): Promise<TracedStep[]> {
  const session = await twinfer.InferenceSession.create(model, {
    reproducible,
    intraOpNumThreads: 1,
  });
  let best: TracedStep[] = [];
  for (let run = 0; run < runs; run++) {
    const { steps } = await runTraced(session, inputs);
    best = steps.map((step, index) => ({
      ...step,
      milliseconds: Math.min(step.milliseconds, best[index]?.milliseconds ?? Infinity),
    }));
  }
  await session.release();
  return best;
}
