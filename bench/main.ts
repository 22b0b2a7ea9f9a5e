import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';

import { ARENAS, openBenchTab, urlOf, type Arena } from './arenas.ts';
import { readModel, type Model } from './models.ts';
import { parseOptions, USAGE, type Options } from './options.ts';
import { race, type Result } from './race.ts';
import { raceTable, stepTables } from './tables.ts';

function setUp({ models, targets, build }: Options) {
  const bash = (...args: string[]) => execFileSync('bash', args, { stdio: ['inherit', 2, 2] });
  const presets = new Set(targets.map((target) => (target === 'native' ? 'native' : 'wasm')));
  if (build) bash('tools/build.sh', ...presets);
  if (targets.includes('chromium')) bash('-c', 'source tools/setup.sh && setup_chromium');
  bash('tools/models/fetch.sh', ...models);
}

async function printRaces(arena: Arena, models: Model[], options: Options) {
  const results = new Map<string, Result>();
  let variants = '';
  for (const model of models) {
    console.error(`==> Racing on ${model.name}`);
    const twinfer = await arena.twinfer(model);
    const onnxruntime = await arena.onnxruntime(model);
    results.set(model.name, await race(twinfer, onnxruntime, options));
    variants = `${onnxruntime.variant} (twinfer: ${twinfer.variant})`;
    await twinfer.release();
    await onnxruntime.release();
  }
  console.log(`\n${arena.title} ${variants}\n${raceTable(results)}\n`);
}

async function printSteps(models: Model[], { rounds, reproducible }: Options) {
  const tab = await openBenchTab();
  try {
    for (const model of models) {
      const steps = await tab.call('bestSteps', urlOf(model), model.inputs, {
        runs: rounds,
        reproducible,
      });
      console.log(`\n${model.name} in Chromium ${tab.version}, best of ${rounds} runs`);
      console.log(stepTables(steps));
    }
  } finally {
    await tab.close();
  }
}

async function main(options: Options) {
  if (options.help) return console.log(USAGE);
  setUp(options);
  const models = options.models.map(readModel);
  console.log(cpus()[0]?.model);
  if (options.steps) return printSteps(models, options);
  for (const target of options.targets) {
    const arena = await ARENAS[target](options);
    try {
      await printRaces(arena, models, options);
    } finally {
      await arena.close?.();
    }
  }
}

try {
  await main(parseOptions(process.argv.slice(2)));
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}
