import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import path from 'node:path';

import { callSetup } from '../harness/setup_script.ts';
import { describeSettings } from './measurements/job.ts';
import { corpusModel } from './models.ts';
import { parseOptions, USAGE, usersPath, type Options } from './options.ts';
import { ownModel } from './own_model.ts';
import { drawChart } from './report/chart.ts';
import { markdownOf, overview } from './report/markdown.ts';
import { isRace, mergeResults, readResults, saveResults, type Results } from './report/results.ts';
import { tasksOf, type Task } from './tasks.ts';

const CHART = 'docs/performance.svg';

function setUp(tasks: Task[], { build, models }: Options) {
  const builds = {
    chromium: ['wasm'],
    node: ['wasm'],
    addon: ['wasm', 'native'],
    native: ['native'],
  };
  const presets = new Set(tasks.flatMap(({ target }) => builds[target]));
  // The CLI chooses the shapes of a file's inputs.
  if (models.some((model) => path.isAbsolute(model))) presets.add('native');
  if (tasks.some(({ target, settings }) => target === 'native' && settings.peers))
    presets.add('python');
  if (build) execFileSync('bash', ['tools/build.sh', ...presets], { stdio: ['inherit', 2, 2] });
  if (tasks.some(({ target }) => target === 'chromium')) callSetup('setup_chromium');
  if (tasks.some(({ name, target }) => name === 'memory' && target === 'native')) {
    callSetup('require_packages', '/usr/bin/time=time');
  }
}

/** A task that fails is reported, and the others still run. */
async function measure(options: Options): Promise<Results> {
  const tasks = tasksOf(options);
  setUp(tasks, options);
  const readModel = async (name: string) =>
    path.isAbsolute(name) ? ownModel(name, options.shapes) : corpusModel(name);
  const models = () => Promise.all(options.models.map(readModel));
  const machine = `${cpus()[0]?.model ?? process.arch}, ${availableParallelism()} CPUs`;
  const name = options.words.includes('board') ? 'board-' : '';
  const time = new Date().toISOString().replace(/\D/g, '');
  const file = options.save ?? path.resolve(`build/bench/${name}${time}.json`);
  const results: Results = { machine, sections: [] };
  console.log(`On ${machine}.\n`);
  for (const { name, take, target, settings } of tasks) {
    console.error(`==> ${name}: ${target}, ${describeSettings(settings)}`);
    try {
      const sections = await take({ target, settings, schedule: options.schedule, models });
      for (const section of sections) console.log(markdownOf(section));
      results.sections.push(...sections);
      saveResults(file, results);
    } catch (error) {
      fail(error);
    }
  }
  if (results.sections.length > 0) console.error(`==> Saved every table in ${file}`);
  return results;
}

function report(files: string[]): Results {
  if (files.length === 0) throw new Error('report needs the JSON files that were saved');
  const results = mergeResults(files.map((file) => readResults(usersPath(file))));
  console.log(`On ${results.machine}.\n`);
  for (const section of results.sections) console.log(markdownOf(section));
  return results;
}

function summarize({ machine, sections }: Results, chartFile: string | undefined) {
  const races = sections.filter(isRace).filter(({ title }) => title.startsWith('Race'));
  for (const threads of new Set(races.map((race) => race.threads))) {
    const alike = races.filter((race) => race.threads === threads);
    if (alike.length > 1) console.log(markdownOf(overview(alike)));
  }
  const plain = races.filter(({ isPlain }) => isPlain);
  if (chartFile === undefined || plain.length === 0) return;
  writeFileSync(chartFile, drawChart(plain, machine));
  console.error(`==> Drew ${chartFile}`);
}

function fail(error: unknown) {
  console.error(`error: ${(error as Error).message}`);
  process.exitCode = 1;
}

async function main(options: Options) {
  if (options.help) return console.log(USAGE);
  const [first, ...files] = options.words;
  const results = first === 'report' ? report(files) : await measure(options);
  const isWhole = first === 'report' || options.words.includes('all');
  summarize(results, options.chart ?? (isWhole ? CHART : undefined));
}

try {
  await main(parseOptions(process.argv.slice(2)));
} catch (error) {
  fail(error);
}
