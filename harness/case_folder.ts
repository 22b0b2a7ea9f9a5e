// Reads the folders that tests/cases/generate.sh and tools/models/fetch.sh write.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { readNpy, type PlainTensor } from './npy.ts';

export type Tensors = Record<string, PlainTensor>;

/** One set of inputs, in `inputs/NAME.npy`, and any expected outputs, in `outputs/NAME.npy`. */
export interface Sample {
  name: string;
  folder: string;
}

export interface Case {
  name: string;
  folder: string;
  model: string;
  samples: Sample[];
}

export const CASES_FOLDER = fileURLToPath(new URL('../build/cases', import.meta.url));

export function readCase(folder: string): Case {
  const samplesFolder = path.join(folder, 'samples');
  return {
    name: path.basename(folder),
    folder,
    model: path.join(folder, 'model.onnx'),
    samples: readdirSync(samplesFolder).map((name) => ({
      name,
      folder: path.join(samplesFolder, name),
    })),
  };
}

/** Each case as a model of its own, or all of them side by side in a few models. */
export function generatedCases(form: 'single' | 'bundled'): Case[] {
  if (!existsSync(path.join(CASES_FOLDER, '.complete'))) {
    throw new Error('the test cases are missing; run tests/cases/generate.sh');
  }
  const folder = path.join(CASES_FOLDER, form);
  return readdirSync(folder).map((name) => readCase(path.join(folder, name)));
}

/** Pairs of a tensor's name and its file. */
export function tensorFiles(sample: Sample, side: 'inputs' | 'outputs'): [string, string][] {
  const folder = path.join(sample.folder, side);
  return readdirSync(folder).map((file) => [path.basename(file, '.npy'), path.join(folder, file)]);
}

export function readTensors(sample: Sample, side: 'inputs' | 'outputs'): Tensors {
  return Object.fromEntries(tensorFiles(sample, side).map(([name, file]) => [name, readNpy(file)]));
}

export function readJson({ folder }: Case | Sample, file: string): unknown {
  return JSON.parse(readFileSync(path.join(folder, file), 'utf8'));
}
