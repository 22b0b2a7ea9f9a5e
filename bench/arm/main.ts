import path from 'node:path';
import { parseArgs } from 'node:util';

import { corpusModel } from '../models.ts';
import { choose, modelsNamed } from '../options.ts';
import { ownModel } from '../own_model.ts';
import { markdownOf } from '../report/markdown.ts';
import { countModels } from './counts.ts';
import { CORES, type Core } from './emulator.ts';
import { otherLoopTable } from './other_loops.ts';
import { productTable } from './products.ts';

const MODELS = [
  ...['mobilenet-v2', 'efficientnet-b0', 'resnet18', 'resnet50', 'ppocr-det', 'ppocr-rec'],
  ...['mobilenet-v2-int8', 'resnet50-int8', 'minilm-int8'],
  ...['shufflenet-v2', 'yolo11n', 'yolo11n-int8', 'convnext-pico', 'lr-aspp', 'style-transfer'],
];

const USAGE = `Usage: npm run bench:arm -- [loops] [counts] [OPTION]...
Estimates twinfer's speed on Arm, without a board. docs/arm.md has the method.

  loops   the cycles of each hot loop, in llvm-mca's models of six cores
  counts  the instructions of whole runs under qemu, against onnxruntime's

  --model NAME   an .onnx file, a corpus, or one of its models; may be repeated
                 (default: ${MODELS.join(' ')})
  --shape SIZES  for a file's made-up inputs, as in \`twinfer bench\`; may be repeated
  --core NAME    ${Object.keys(CORES).join(', ')}; may be repeated (default: both)
  --half         use twinfer's half arithmetic
  --help         print this`;

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      model: { type: 'string', multiple: true, default: MODELS },
      shape: { type: 'string', multiple: true, default: [] },
      core: { type: 'string', multiple: true, default: Object.keys(CORES) },
      half: { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  if (values.help) return console.log(USAGE);
  const all = ['loops', 'counts'] as const;
  const parts = positionals.length > 0 ? positionals.map((word) => choose('part', word, all)) : all;
  const cores = values.core.map((word) => choose('--core', word, Object.keys(CORES) as Core[]));
  const names = values.model.flatMap(modelsNamed);

  if (parts.includes('loops')) {
    for (const table of [productTable(), otherLoopTable()]) console.log(markdownOf(table));
  }
  if (!parts.includes('counts')) return;
  const models = await Promise.all(
    names.map(async (name) =>
      path.isAbsolute(name) ? ownModel(name, values.shape) : corpusModel(name),
    ),
  );
  const settings = {
    ...{ threads: 1, peers: false, reproducible: false, half: values.half, winograd: true },
    ...{ worker: undefined, isa: undefined, rivals: [] },
  };
  for (const core of cores) {
    for (const table of await countModels(core, models, settings)) console.log(markdownOf(table));
  }
}

try {
  await main();
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
