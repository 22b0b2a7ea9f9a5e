// The speed corpus, from the cache that tools/models fills.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';

import type { Tensors } from '../harness/case_folder.ts';
import { MODELS_FOLDER } from '../harness/fetched_models.ts';
import { readNpy } from '../harness/npy.ts';

export type Kind = 'float' | 'int8';

export interface Model {
  name: string;
  title: string;
  kind: Kind;
  file: string;
  inputs: Tensors;
  /** The model that it was quantized from. */
  floatTwin?: string;
}

export const CORPUS: Record<string, { title: string; isSeeded?: true; floatTwin?: string }> = {
  'mobilenet-v2': { title: 'MobileNetV2', isSeeded: true },
  'efficientnet-b0': { title: 'EfficientNet-B0', isSeeded: true },
  resnet18: { title: 'ResNet-18' },
  resnet50: { title: 'ResNet-50' },
  minilm: { title: 'MiniLM' },
  'vit-tiny': { title: 'ViT-tiny', isSeeded: true },
  'ppocr-det': { title: 'PP-OCR detection' },
  'ppocr-rec': { title: 'PP-OCR recognition' },
  'silero-v5': { title: 'Silero VAD' },
  'mobilenet-v2-int8': { title: 'MobileNetV2 int8', isSeeded: true, floatTwin: 'mobilenet-v2' },
  'resnet50-int8': { title: 'ResNet-50 int8', isSeeded: true, floatTwin: 'resnet50' },
  'minilm-int8': { title: 'MiniLM int8', floatTwin: 'minilm' },
};

/** Runs a script of tools/models, and gives what it prints. */
function runTool(script: string, ...args: string[]): string {
  const words = [`tools/models/${script}`, ...args];
  return execFileSync('bash', words, { stdio: ['inherit', 'pipe', 2], encoding: 'utf8' }).trim();
}

/** The folder of a trained model, which is fetched if it is not there. */
export function trainedFolder(name: string): string {
  const folder = path.join(MODELS_FOLDER, name);
  if (!existsSync(path.join(folder, '.complete'))) runTool('fetch.sh', name);
  return folder;
}

export function corpusModel(name: string): Model {
  const listing = CORPUS[name];
  if (listing === undefined) throw new Error(`the corpus has no model "${name}"`);
  const { title, isSeeded, floatTwin } = listing;
  const folder = isSeeded ? path.join(runTool('seeded.sh'), name) : trainedFolder(name);
  const inputs = readdirSync(path.join(folder, 'bench')).map(
    (file) => [path.basename(file, '.npy'), readNpy(path.join(folder, 'bench', file))] as const,
  );
  return {
    name,
    title,
    kind: floatTwin === undefined ? 'float' : 'int8',
    file: path.join(folder, 'model.onnx'),
    inputs: Object.fromEntries(inputs),
    floatTwin,
  };
}
