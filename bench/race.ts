import type { Contestant, Tensors } from './contestant.ts';

/** As a share of an output's largest magnitude. Rounding alone stays far below it. */
const TOLERANCE = 1e-3;

export interface Result {
  twinferMs: number;
  onnxruntimeMs: number;
  difference: number;
}

/** The largest gap in any output, as a share of that output's largest magnitude. */
function differenceBetween(ours: Tensors, theirs: Tensors): number {
  const differences = Object.entries(theirs).map(([name, expected]) => {
    const actual = ours[name];
    if (actual?.type !== expected.type || actual.dims.join() !== expected.dims.join()) {
      throw new Error(`output "${name}" is not ${expected.type} [${expected.dims.join()}]`);
    }
    let gap = 0;
    let magnitude = Number.MIN_VALUE;
    for (let i = 0; i < expected.data.length; i++) {
      gap = Math.max(gap, Math.abs(Number(actual.data[i]) - Number(expected.data[i])));
      magnitude = Math.max(magnitude, Math.abs(Number(expected.data[i])));
    }
    if (Number.isNaN(gap) || gap > TOLERANCE * magnitude) {
      throw new Error(
        `output "${name}" is ${gap} away from onnxruntime's, of ${magnitude} at most`,
      );
    }
    return gap / magnitude;
  });
  return Math.max(...differences);
}

/** A machine's speed drifts, so the two take short turns and each keeps its best run. */
export async function race(
  twinfer: Contestant,
  onnxruntime: Contestant,
  { rounds, runs }: { rounds: number; runs: number },
): Promise<Result> {
  const difference = differenceBetween(await twinfer.outputs(), await onnxruntime.outputs());
  let twinferMs = Infinity;
  let onnxruntimeMs = Infinity;
  for (let round = 0; round < rounds; round++) {
    twinferMs = Math.min(twinferMs, await twinfer.bestOf(runs));
    onnxruntimeMs = Math.min(onnxruntimeMs, await onnxruntime.bestOf(runs));
  }
  return { twinferMs, onnxruntimeMs, difference };
}
