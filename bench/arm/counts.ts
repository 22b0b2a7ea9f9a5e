// The instructions of one whole run, against onnxruntime's.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { buildSync } from 'esbuild';

import { writeNpy } from '../../harness/npy.ts';
import { callSetup } from '../../harness/setup_script.ts';
import { cliArguments } from '../cli_contestant.ts';
import type { Settings } from '../contestant.ts';
import { describeSettings, forEachModel } from '../measurements/job.ts';
import type { Model } from '../models.ts';
import { milliseconds as millions, ratio, sum, summaryRows } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { temporaryFolder } from '../temporary_folder.ts';
import { emulate, type Core, type Emulator } from './emulator.ts';

const fromRoot = (file: string) => fileURLToPath(new URL(`../../${file}`, import.meta.url));
const KEPT = fromRoot('build/bench/arm');
const LAYERS_SHOWN = 10;

interface Work {
  op: string;
  best_ms: number;
  operations: number;
}

interface BenchReport {
  isa: string;
  best_ms: number;
  operators: Work[];
  steps: (Work & { node: string; shape: string })[];
}

/** It is slow to emulate and never changes, so its counts are kept. */
async function countPeer(run: Emulator, core: Core, { file, inputs }: Model): Promise<number> {
  const hash = createHash('sha256').update(core).update(readFileSync(file));
  hash.update(readFileSync(fromRoot('node_modules/onnxruntime-node/package.json')));
  const folder = temporaryFolder();
  const words = Object.entries(inputs).flatMap(([name, tensor], index) => {
    const input = path.join(folder, `${index}.npy`);
    writeNpy(input, tensor);
    hash.update(readFileSync(input));
    return [name, input];
  });
  const kept = path.join(KEPT, hash.digest('hex'));
  if (!existsSync(kept)) {
    mkdirSync(KEPT, { recursive: true });
    const script = path.join(KEPT, 'run.cjs');
    buildSync({
      entryPoints: [fromRoot('bench/arm/onnxruntime_run.ts')],
      outfile: script,
      bundle: true,
      platform: 'node',
      packages: 'external',
    });
    const node = [callSetup('aarch64_node'), '--jitless', '--single-threaded'] as const;
    writeFileSync(kept, String(await run<number>(...node, script, file, ...words)));
  }
  return Number(readFileSync(kept, 'utf8'));
}

function layerTable(title: string, { operators, steps }: BenchReport): Table {
  const total = sum(steps.map(({ best_ms }) => best_ms));
  const cellsOf = ({ best_ms, operations }: Work) => [
    millions(best_ms),
    `${((100 * best_ms) / total).toFixed(1)}%`,
    operations > 0 ? (operations / 2e6 / best_ms).toFixed(1) : '',
  ];
  const largest = steps.toSorted((a, b) => b.best_ms - a.best_ms).slice(0, LAYERS_SHOWN);
  return {
    title,
    note: 'Where the instructions go: each operator, and then the largest layers',
    columns: ['Operator', 'Layer', 'Output', 'Millions', 'Share', 'Multiply-adds for each'],
    rows: [
      ...operators.slice(0, LAYERS_SHOWN).map((work) => [work.op, 'all', '', ...cellsOf(work)]),
      ...largest.map((step) => [step.op, step.node, step.shape, ...cellsOf(step)]),
    ],
  };
}

export async function countModels(core: Core, models: Model[], settings: Settings) {
  const run = emulate(core);
  const results = await forEachModel(models, async (model) => {
    const words = ['--warmup', '1', '--runs', '1', '--layers', '--json'];
    const [ours, theirs] = await Promise.all([
      run<BenchReport>(
        fromRoot('build/aarch64/twinfer'),
        'bench',
        ...cliArguments(model, settings),
        ...words,
      ),
      countPeer(run, core, model),
    ]);
    return { title: model.title, ours, theirs, value: theirs / ours.best_ms, group: 'All' };
  });
  const summary: Table = {
    title: `Instructions: ${core}, ${describeSettings(settings)}`,
    note: 'Millions in one run, counted under qemu. A count sees no cache and no pipeline, so it is not a time',
    columns: ['Model', `twinfer (${results[0]?.ours.isa ?? ''})`, 'onnxruntime', 'Ratio'],
    rows: [
      ...results.map(({ title, ours, theirs, value }) => [
        ...[title, millions(ours.best_ms), millions(theirs), ratio(value)],
      ]),
      ...summaryRows(results, 2),
    ],
  };
  return [...results.map(({ title, ours }) => layerTable(`${title} on ${core}`, ours)), summary];
}
