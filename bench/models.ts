// The models that tools/models/fetch.sh leaves in the cache, with their inputs.
import { readdirSync } from 'node:fs';
import path from 'node:path';

import { readNpy } from '../tests/cases/npy.ts';
import type { Tensors } from './contestant.ts';

export interface Model {
  name: string;
  file: string;
  inputFiles: Record<string, string>;
  inputs: Tensors;
}

export function modelsFolder(): string {
  const cache = process.env.TWINFER_CACHE;
  if (cache === undefined) throw new Error('TWINFER_CACHE is not set: run `npm run bench`');
  return path.join(cache, 'models');
}

export function readModel(name: string): Model {
  const folder = path.join(modelsFolder(), name);
  const files = readdirSync(path.join(folder, 'bench')).map(
    (file) => [path.basename(file, '.npy'), path.join(folder, 'bench', file)] as const,
  );
  return {
    name,
    file: path.join(folder, 'model.onnx'),
    inputFiles: Object.fromEntries(files),
    inputs: Object.fromEntries(files.map(([input, file]) => [input, readNpy(file)])),
  };
}
