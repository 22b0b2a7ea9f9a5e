// Where each product rounds its inputs to 8 bits, a float's last bit can become a whole step, and
// spread. Two right engines then give two draws of the same noise.
import path from 'node:path';

import { expect } from 'vitest';

import { readTensors } from '../../harness/case_folder.ts';
import { valuesOf } from '../../harness/closeness.ts';
import type { PlainTensor } from '../../harness/npy.ts';
import { named } from '../../harness/tensors.ts';
import type { SampleResult } from '../targets/equality/runners/target.ts';

/** The median, since a token that goes to another expert has an error of another kind. */
function usualError(tensor: PlainTensor, exact: PlainTensor): number {
  const wanted = valuesOf(exact);
  const errors = Float64Array.from(valuesOf(tensor), (x, at) =>
    Math.abs(Number(x) - Number(wanted[at])),
  );
  return Number(errors.sort()[errors.length >> 1]);
}

/** `twin` is the folder of the same model without that rounding. */
export function expectRoundingLikeOnnxruntimes(results: SampleResult[], twin: string) {
  for (const { sample, outputs } of results) {
    const twinSample = { ...sample, folder: path.join(twin, 'samples', sample.name) };
    const exact = named(readTensors(twinSample, 'outputs'), 'logits');
    const theirs = usualError(named(readTensors(sample, 'outputs'), 'logits'), exact);
    expect(usualError(named(outputs, 'logits'), exact)).toBeLessThan(2 * theirs);
  }
}
