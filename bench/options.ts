import { availableParallelism } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';

import { TARGETS } from './arenas.ts';
import { CORPORA, MODEL_NAMES } from './models.ts';
import { RIVALS } from './peer_contestant.ts';

export const USAGE = `Usage: npm run bench -- [MEASUREMENT]... [OPTION]...
       npm run bench -- report FILE...
Prints Markdown tables, and saves them as JSON. docs/performance.md has the method.

  race       a run's time, against onnxruntime (the default)
  operators  each operator's time alone, against onnxruntime
  callers    eight callers at once in Node, against onnxruntime-node
  int8       int8 against twinfer's own float run without Winograd
  costs      what reproducible arithmetic and the worker cost
  startup    from import to first result in wasm, against onnxruntime-web
  memory     a process's peak memory, with and without Winograd
  tokens     a 4-bit decoder against onnxruntime; with --peers, the addon against llama.cpp too
  generation decoders under transformers.js, in a page's worker and in place
  scaling    ten times the batch or the pixels, and attention's memory
  peak       the rate of products that stay in cache
  steps      the time of each of twinfer's steps in wasm
  machine    the CPU, its features and the system
  board      that, and native races with MNN too, on one thread and on all, saved as one file;
             in half arithmetic as well, where the CPU has it or with --half
  all        all but steps and board; races on 1 and 2 threads with --peers, and draws the chart
  report     merges saved files, prints their tables and draws the chart

  --model NAME     an .onnx file, a corpus, or one of its models; may be repeated (default: first)
${Object.entries(CORPORA)
  .map(([name, models]) => `                   ${name}: ${Object.keys(models).join(' ')}`)
  .join('\n')}
  --shape SIZES    for a file's made-up inputs, as in \`twinfer bench\`; may be repeated
  --target NAME    ${TARGETS.join(', ')}; may be repeated (default: those that suit)
  --threads N      for both engines, or "all"; may be repeated (default: 1)
  --peers          natively, race the fastest of onnxruntime, OpenVINO and MNN, from Python
  --isa NAME       twinfer's native instruction set (default: the best)
  --reproducible   use twinfer's unfused arithmetic
  --half           use its half arithmetic, and let MNN use float16 too
  --no-winograd    keep twinfer from using Winograd's convolution
  --worker         run twinfer in its worker, whatever its default
  --in-place       run it on the caller's thread
  --seconds X      how long the rounds on one model go on (default: 2)
  --rounds N       take just so many rounds
  --save FILE      where the JSON goes (default: a new file in build/bench)
  --chart FILE     where the chart goes (default for all and report: docs/performance.svg)
  --no-build       use build/ and dist/ as they are
  --help           print this`;

export function choose<Name extends string>(what: string, word: string, names: readonly Name[]) {
  const name = names.find((candidate) => candidate === word);
  if (name === undefined) throw new Error(`${what} ${word}: choose among ${names.join(', ')}`);
  return name;
}

function count(option: string, word: string): number {
  if (!/^[1-9]\d*$/.test(word)) throw new Error(`--${option} ${word}: give a positive integer`);
  return Number(word);
}

function positive(option: string, word: string): number {
  if (Number(word) > 0 && Number(word) < Infinity) return Number(word);
  throw new Error(`--${option} ${word}: give a positive number`);
}

/** npm runs a script in the package's folder, and says where the user was. */
export function usersPath(file: string): string {
  return path.resolve(process.env.INIT_CWD ?? '', file);
}

export function modelsNamed(word: string): string[] {
  if (/\.onnx$/i.test(word)) return [usersPath(word)];
  const corpus = CORPORA[choose('--model', word, [...Object.keys(CORPORA), ...MODEL_NAMES])];
  return corpus ? Object.keys(corpus) : [word];
}

export function parseOptions(args: string[]) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      model: { type: 'string', multiple: true, default: ['first'] },
      shape: { type: 'string', multiple: true, default: [] },
      target: { type: 'string', multiple: true },
      threads: { type: 'string', multiple: true },
      isa: { type: 'string' },
      reproducible: { type: 'boolean', default: false },
      half: { type: 'boolean', default: false },
      'no-winograd': { type: 'boolean', default: false },
      peers: { type: 'boolean', default: false },
      worker: { type: 'boolean' },
      'in-place': { type: 'boolean', default: false },
      seconds: { type: 'string', default: '2' },
      rounds: { type: 'string' },
      save: { type: 'string' },
      chart: { type: 'string' },
      'no-build': { type: 'boolean', default: false },
      help: { type: 'boolean', default: false },
    },
  });
  const threads = values.threads?.map((word) =>
    word === 'all' ? availableParallelism() : count('threads', word),
  );
  return {
    words: positionals,
    models: values.model.flatMap(modelsNamed),
    shapes: values.shape,
    targets: values.target?.map((word) => choose('--target', word, TARGETS)),
    threadCounts: threads && [...new Set(threads)],
    settings: {
      isa: values.isa,
      reproducible: values.reproducible,
      half: values.half,
      winograd: !values['no-winograd'],
      peers: values.peers,
      rivals: values.peers ? RIVALS : [],
      worker: values['in-place'] ? false : values.worker,
    },
    schedule: {
      seconds: positive('seconds', values.seconds),
      rounds: values.rounds === undefined ? undefined : count('rounds', values.rounds),
    },
    save: values.save && usersPath(values.save),
    chart: values.chart && usersPath(values.chart),
    build: !values['no-build'],
    help: values.help,
  };
}

export type Options = ReturnType<typeof parseOptions>;
