// How time grows with the batch and the pixels, and memory with the tokens.
import { bytesOf, type PlainTensor } from '../../harness/npy.ts';
import { withArena, type Arena } from '../arenas.ts';
import { corpusModel, type Model } from '../models.ts';
import { megabytes, milliseconds, ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { timeInTurns } from '../turns.ts';
import { describeSettings, type Job } from './job.ts';

/** How often to repeat each axis of the inputs. */
const REPEATS = { batch: [10], pixels: [1, 1, 2, 5] };
const GROWTHS = [
  ['resnet18', 'batch'],
  ['minilm', 'batch'],
  ['ppocr-rec', 'batch'],
  ['resnet18', 'pixels'],
  ['ppocr-det', 'pixels'],
] as const;
/** Of MiniLM's 128 tokens. It has 512 positions. */
const TOKEN_REPEATS = [1, 2, 4];

function repeatAxis(tensor: PlainTensor, times: number, axis: number): PlainTensor {
  const bytes = bytesOf(tensor);
  const blocks = tensor.dims.slice(0, axis).reduce((count, size) => count * size, 1);
  const blockBytes = bytes.length / blocks;
  const repeated = Buffer.alloc(times * bytes.length);
  for (let block = 0; block < blocks; block++) {
    const [start, end] = [block * blockBytes, (block + 1) * blockBytes];
    repeated.fill(bytes.subarray(start, end), times * start, times * end);
  }
  const Elements = tensor.data.constructor as new (buffer: ArrayBuffer) => PlainTensor['data'];
  const dims = tensor.dims.map((size, index) => (index === axis ? times * size : size));
  return { type: tensor.type, data: new Elements(repeated.buffer), dims };
}

function grown(model: Model, repeats: number[]): Model {
  const inputs = Object.entries(model.inputs).map(
    ([name, tensor]) => [name, repeats.reduce(repeatAxis, tensor)] as const,
  );
  return { ...model, inputs: Object.fromEntries(inputs) };
}

const shapeOf = ({ inputs }: Model) => Object.values(inputs)[0]?.dims ?? [];

async function timeRow(arena: Arena, model: Model, what: keyof typeof REPEATS, job: Job) {
  console.error(`    ${model.title}, ten times the ${what}`);
  const larger = grown(model, REPEATS[what]);
  const contestants = {
    once: await arena.enter('twinfer', model, job.settings),
    tenfold: await arena.enter('twinfer', larger, job.settings),
  };
  const { once, tenfold } = await timeInTurns(contestants, job.schedule, job.settings.threads);
  return [
    ...[`${model.title}, ${what}`, shapeOf(larger).join('×')],
    ...[milliseconds(once), milliseconds(tenfold), ratio(tenfold / once)],
  ];
}

async function memoryRow(arena: Arena, model: Model, { settings }: Job) {
  const contestant = await arena.enter('twinfer', model, settings);
  await contestant.outputs();
  const { arenaBytes, scratchBytes } = await contestant.memory();
  await contestant.release();
  const [, tokens = 0] = shapeOf(model);
  const each = ((arenaBytes + scratchBytes) / tokens / 1000).toFixed(1);
  return [String(tokens), megabytes(arenaBytes), megabytes(scratchBytes), each];
}

export async function scaling(job: Job): Promise<Table[]> {
  const chosen = await job.models();
  const growths = GROWTHS.filter(([name]) => chosen.some((model) => model.name === name));
  const minilm = corpusModel('minilm');
  return withArena(job.target, [...chosen, minilm], async (arena) => {
    const timeRows = [];
    for (const [name, what] of growths) {
      timeRows.push(await timeRow(arena, corpusModel(name), what, job));
    }
    const memoryRows = [];
    for (const times of TOKEN_REPEATS) {
      memoryRows.push(await memoryRow(arena, grown(minilm, [1, times]), job));
    }
    const where = `${arena.title}, ${describeSettings(job.settings)}`;
    return [
      {
        title: `Ten times the input: ${where}`,
        note: "twinfer's time on the larger input, over that on the race's",
        columns: ['Model', 'Larger input', 'Once, ms', 'Tenfold, ms', 'Ratio'],
        rows: timeRows,
      },
      {
        title: `Attention's memory: ${where}`,
        note: "MiniLM's memory for the tensors between and within nodes",
        columns: ['Tokens', 'Arena, MB', 'Scratch, MB', 'KB a token'],
        rows: memoryRows,
      },
    ];
  });
}
