// A model file that the user names, with made-up inputs.
import path from 'node:path';

import { Tensor } from 'onnxruntime-web';

import type { ElementType, PlainTensor } from '../harness/npy.ts';
import { callCli } from './cli_contestant.ts';
import type { Model } from './models.ts';

interface InspectReport {
  before: { operators: Record<string, number> };
  plan?: { inputs: { name: string; type: ElementType; shape: number[] }[] };
}

const FLOAT16_HALF = 0x3800;

/** Floats spread over [0, 1). Integers are 1, which will do for a mask and for a token alike. */
function madeUp(type: ElementType, dims: number[]): PlainTensor {
  const length = dims.reduce((count, size) => count * size, 1);
  if (type === 'float16') return { type, dims, data: new Uint16Array(length).fill(FLOAT16_HALF) };
  const isFloat = type.startsWith('float');
  const values = Array.from({ length }, (_, index) => (isFloat ? (index * Math.SQRT2) % 1 : 1));
  const { data } = new Tensor(type as 'float32', values, dims);
  return { type, dims, data };
}

/** `shapes` are as for `twinfer bench --shape`. */
export async function ownModel(file: string, shapes: string[]): Promise<Model> {
  const shapeArguments = shapes.flatMap((shape) => ['--shape', shape]);
  const { before, plan } = await callCli<InspectReport>('inspect', file, ...shapeArguments);
  if (plan === undefined) throw new Error(`${file} cannot be run: \`twinfer inspect\` says why`);
  const isQuantized = Object.keys(before.operators).some((op) => /Quantize|QLinear|NBits/.test(op));
  return {
    name: file,
    title: path.basename(file),
    kind: isQuantized ? 'int8' : 'float',
    file,
    inputs: Object.fromEntries(
      plan.inputs.map(({ name, type, shape }) => [name, madeUp(type, shape)]),
    ),
  };
}
