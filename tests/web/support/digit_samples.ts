// The digits model, and samples to quantize it with.
import { fileURLToPath } from 'node:url';

import type { Tensors } from '../../../harness/case_folder.ts';
import { readNpy } from '../../../harness/npy.ts';
import type { Workspace } from '../../native/cli/cli.ts';

const inExample = (name: string) =>
  fileURLToPath(new URL(`../../../examples/digits/${name}`, import.meta.url));

const pixels = readNpy(inExample('calibration.npy')).data as Float32Array;

export const DIGITS = inExample('digits.onnx');

/** Of two digits each. There are more than the quantizer keeps copies of. */
export const DIGIT_SAMPLES = Array.from({ length: 50 }, (_, index) => ({
  image: {
    type: 'float32' as const,
    dims: [2, 1, 8, 8],
    data: pixels.slice(128 * index, 128 * (index + 1)),
  },
}));

/** Writes samples of one input to the folder "samples", in the order that the CLI reads them. */
export function writeSamples(cli: Workspace, samples: Tensors[]): void {
  cli.output('mkdir samples');
  samples.forEach((feeds, index) => {
    cli.writeTensor(`samples/${String(index).padStart(3, '0')}.npy`, Object.values(feeds)[0]!);
  });
}
