// Finds what tools/models/fetch.sh leaves in the cache.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

import { readCase, readJson, readTensors, type Case, type Tensors } from './case_folder.ts';
import { readNpy, type PlainTensor } from './npy.ts';

const { TWINFER_CACHE, XDG_CACHE_HOME = path.join(homedir(), '.cache') } = process.env;

export const MODELS_FOLDER = path.join(
  TWINFER_CACHE ?? path.join(XDG_CACHE_HOME, 'twinfer'),
  'models',
);

/** What a decoder's job "decoding" holds. */
export interface Decoding {
  prompt: number[];
  endToken: number;
  limit: number;
  emptyCacheShape: number[];
  /** onnxruntime's. */
  tokens: number[];
}

export function fetchedModel(name: string): Case {
  const folder = path.join(MODELS_FOLDER, name);
  if (!existsSync(path.join(folder, '.complete'))) {
    throw new Error(`the model "${name}" is missing; run tools/models/fetch.sh`);
  }
  return readCase(folder);
}

export function sampleInputs({ folder }: Case, name: string): Tensors {
  return readTensors({ name, folder: path.join(folder, 'samples', name) }, 'inputs');
}

export function jobModel(model: Case, name: string): string {
  return path.join(model.folder, 'job', `${name}.onnx`);
}

export function jobTensor(model: Case, name: string): PlainTensor {
  return readNpy(path.join(model.folder, 'job', `${name}.npy`));
}

export function jobJson(model: Case, name: string): unknown {
  return readJson(model, path.join('job', `${name}.json`));
}
