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
  /** Absent for the first. */
  corpus?: string | undefined;
  /** The float32 model that it was made from. */
  floatTwin?: string | undefined;
  takesPhases?: true | undefined;
}

type Listing = Pick<Model, 'title' | 'floatTwin' | 'takesPhases'> & { isSeeded?: true };

const titled = (titles: Record<string, string | Listing>): Record<string, Listing> =>
  Object.fromEntries(
    Object.entries(titles).map(([name, title]) => [
      name,
      typeof title === 'string' ? { title } : title,
    ]),
  );

export const CORPORA: Record<string, Record<string, Listing>> = {
  first: titled({
    'mobilenet-v2': { title: 'MobileNetV2', isSeeded: true },
    'efficientnet-b0': { title: 'EfficientNet-B0', isSeeded: true },
    resnet18: 'ResNet-18',
    resnet50: 'ResNet-50',
    minilm: 'MiniLM',
    'vit-tiny': { title: 'ViT-tiny', isSeeded: true },
    'ppocr-det': 'PP-OCR detection',
    'ppocr-rec': 'PP-OCR recognition',
    'silero-v5': 'Silero VAD',
    'mobilenet-v2-int8': { title: 'MobileNetV2 int8', isSeeded: true, floatTwin: 'mobilenet-v2' },
    'resnet50-int8': { title: 'ResNet-50 int8', isSeeded: true, floatTwin: 'resnet50' },
    'minilm-int8': { title: 'MiniLM int8', floatTwin: 'minilm' },
  }),
  wide: titled({
    yolo11n: 'YOLO11n',
    'yolo11n-int8': { title: 'YOLO11n int8', floatTwin: 'yolo11n' },
    'convnext-pico': 'ConvNeXt pico',
    'convnext-pico-fp16': { title: 'ConvNeXt pico float16', floatTwin: 'convnext-pico' },
    'swin-t': 'Swin-T',
    'shufflenet-v2': 'ShuffleNetV2',
    'lr-aspp': 'LR-ASPP',
    'depth-anything': 'Depth Anything',
    'style-transfer': 'Style transfer',
    'whisper-tiny': 'Whisper encoder',
    'whisper-tiny-int8': { title: 'Whisper encoder int8', floatTwin: 'whisper-tiny' },
    wav2vec2: 'wav2vec2',
    'deberta-v2': 'DeBERTa-v2',
    't5-small': 'T5 encoder',
    piper: 'Piper',
    kokoro: { title: 'Kokoro', takesPhases: true },
  }),
  further: titled({
    'yolov8n-seg': 'YOLOv8n-seg',
    ssdlite: 'SSDLite',
    'segformer-b0': 'SegFormer-B0',
    mobilevit: 'MobileViT',
    efficientvit: 'EfficientViT',
    'convnext-v2': 'ConvNeXt V2',
    ghostnet: 'GhostNet',
    regnet: 'RegNetY',
    densenet: 'DenseNet-121',
    squeezenet: 'SqueezeNet',
    googlenet: 'GoogLeNet',
    'face-landmarks': 'Face landmarks',
    'wake-word': 'Wake word',
    upscaler: 'Upscaler',
    'frame-warp': 'Frame warping',
    unet: 'U-Net',
    'unet-3d': '3-D U-Net',
    'video-resnet': 'R(2+1)D',
    denoiser: 'GRU denoiser',
    'hifi-gan': 'HiFi-GAN',
    conformer: 'Conformer',
  }),
};

export const MODEL_NAMES = Object.values(CORPORA).flatMap((models) => Object.keys(models));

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

function folderOf(name: string, corpus: string, { isSeeded }: Listing): string {
  if (corpus !== 'first') return path.join(runTool('wide/export.sh', name), name);
  return isSeeded ? path.join(runTool('seeded.sh'), name) : trainedFolder(name);
}

export function corpusModel(name: string): Model {
  const corpus = Object.keys(CORPORA).find((key) => CORPORA[key]?.[name]) ?? '';
  const listing = CORPORA[corpus]?.[name];
  if (listing === undefined) throw new Error(`no corpus has a model "${name}"`);
  const folder = folderOf(name, corpus, listing);
  const inputs = readdirSync(path.join(folder, 'bench')).map(
    (file) => [path.basename(file, '.npy'), readNpy(path.join(folder, 'bench', file))] as const,
  );
  return {
    ...listing,
    name,
    kind: name.endsWith('-int8') ? 'int8' : 'float',
    corpus: corpus === 'first' ? undefined : corpus.replace(/^./, (first) => first.toUpperCase()),
    file: path.join(folder, 'model.onnx'),
    inputs: Object.fromEntries(inputs),
  };
}
