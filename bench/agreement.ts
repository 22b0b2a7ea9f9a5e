// A time counts only if the outputs are right. Each check throws, or says how close they are.
import type { Tensors } from '../harness/case_folder.ts';
import { describeShape, valuesOf } from '../harness/closeness.ts';
import { named } from '../harness/tensors.ts';

/** As a share of an output's largest magnitude. Rounding alone stays far below it. */
const FLOAT_TOLERANCE = 1e-3;
/** Two right engines' errors are two draws of the same noise, and so about as large. */
const INT8_ERROR_RATIO = 1.5;

/** 12 dB. Unrelated speech of the same loudness is at -3 dB. */
const SPEECH_TOLERANCE = 0.25;

/** 30 dB, for engines that multiply in float16. */
const HALF_TOLERANCE = 0.03;

/** The worst output's gaps: the largest over its largest element, and the same of their norms. */
function distance(actual: Tensors, expected: Tensors) {
  const worst = { largest: 0, norm: 0 };
  for (const [name, wanted] of Object.entries(expected)) {
    const [got, shape] = [named(actual, name), describeShape(wanted)];
    if (describeShape(got) !== shape) {
      throw new Error(`output "${name}" is ${describeShape(got)}, not ${shape}`);
    }
    const [values, targets] = [valuesOf(got), valuesOf(wanted)];
    let [gap, gapSquares, size, sizeSquares] = [0, 0, Number.MIN_VALUE, Number.MIN_VALUE];
    for (let index = 0; index < targets.length; index++) {
      const [value, target] = [Number(values[index]), Number(targets[index])];
      if (!Number.isFinite(target) && Object.is(value, target)) continue;
      gap = Math.max(gap, Math.abs(value - target));
      gapSquares += (value - target) ** 2;
      size = Math.max(size, Math.abs(target));
      sizeSquares += target ** 2;
    }
    worst.largest = Math.max(worst.largest, gap / size);
    worst.norm = Math.max(worst.norm, Math.sqrt(gapSquares / sizeSquares));
  }
  return worst;
}

export function checkFloat(twinfer: Tensors, onnxruntime: Tensors): string {
  const { largest } = distance(twinfer, onnxruntime);
  if (largest <= FLOAT_TOLERANCE) return `${largest.toExponential(0)} apart`;
  throw new Error(`an output differs from onnxruntime's by ${largest} of its largest element`);
}

/**
 * One activation that rounds the other way moves all that follow, so int8 outputs need not be near
 * each other. But twinfer's must be about as near to the float model's as onnxruntime's are.
 */
export function checkInt8(twinfer: Tensors, onnxruntime: Tensors, float: Tensors): string {
  const [ours, theirs] = [distance(twinfer, float).norm, distance(onnxruntime, float).norm];
  const errors = `${(100 * ours).toFixed(1)}% / ${(100 * theirs).toFixed(1)}% from float`;
  if (ours <= INT8_ERROR_RATIO * theirs) return errors;
  throw new Error(`twinfer's and onnxruntime's outputs are ${errors}`);
}

function checkNoise(actual: Tensors, onnxruntime: Tensors, what: string, tolerance: number) {
  const { norm } = distance(actual, onnxruntime);
  const decibels = `${(-20 * Math.log10(norm)).toFixed(0)} dB`;
  if (norm <= tolerance) return decibels;
  throw new Error(`${what} is within only ${decibels} of onnxruntime's`);
}

/** For a vocoder that takes the phases of nearly silent bins, which are rounding noise. */
export const checkSpeech = (twinfer: Tensors, onnxruntime: Tensors) =>
  checkNoise(twinfer, onnxruntime, 'the speech', SPEECH_TOLERANCE);

export const checkHalf = (twinfer: Tensors, onnxruntime: Tensors) =>
  checkNoise(twinfer, onnxruntime, 'an output', HALF_TOLERANCE);

/** For a quantized model without its float twin, where no bound follows. */
export function describeGap(twinfer: Tensors, onnxruntime: Tensors): string {
  return `${distance(twinfer, onnxruntime).largest.toExponential(0)} apart, unchecked`;
}
