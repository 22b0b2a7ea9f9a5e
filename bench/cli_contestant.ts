// The native CLI as a contestant. It starts afresh for each turn, and times its own runs.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { readNpy, writeNpy } from '../harness/npy.ts';
import { requireThreads, type Contestant, type Settings } from './contestant.ts';
import type { Model } from './models.ts';
import { temporaryFolder } from './temporary_folder.ts';

export const CLI = fileURLToPath(new URL('../build/native/twinfer', import.meta.url));

export interface RunReport {
  isa: string;
  arithmetic: string;
  threads: number;
  memory: { weight_bytes: number; arena_bytes: number; scratch_bytes: number };
  outputs: { name: string; file: string }[];
}

export async function callCli<Report>(...args: string[]): Promise<Report> {
  const { stdout } = await promisify(execFile)(CLI, [...args, '--json'], { maxBuffer: Infinity });
  return JSON.parse(stdout) as Report;
}

/** What `twinfer run` and `twinfer bench` take for this model, whose inputs it writes to files. */
export function cliArguments({ file, inputs }: Model, settings: Settings): string[] {
  const folder = temporaryFolder();
  const inputArguments = Object.entries(inputs).flatMap(([name, tensor], index) => {
    const inputFile = path.join(folder, `${index}.npy`);
    writeNpy(inputFile, tensor);
    return ['--input', `${name}=${inputFile}`];
  });
  return [
    ...[file, ...inputArguments, '--threads', String(settings.threads)],
    ...(settings.reproducible ? ['--reproducible'] : []),
    ...(settings.half ? ['--half'] : []),
    ...(settings.winograd ? [] : ['--no-winograd']),
    ...(settings.isa === undefined ? [] : ['--isa', settings.isa]),
  ];
}

export async function enterCli(model: Model, settings: Settings): Promise<Contestant> {
  const args = cliArguments(model, settings);
  const report = await callCli<RunReport>('run', ...args, '--output-dir', temporaryFolder());
  requireThreads('twinfer', settings.threads, report.threads);

  let best = Infinity;
  async function bestOf(runs: number): Promise<number> {
    const counts = ['--warmup', '1', '--runs', String(runs)];
    const { best_ms } = await callCli<{ best_ms: number }>('bench', ...args, ...counts);
    best = Math.min(best, best_ms);
    return best_ms;
  }

  const { memory, outputs } = report;
  return {
    variant: `${report.isa}, ${report.arithmetic}`,
    outputs: () =>
      Promise.resolve(Object.fromEntries(outputs.map(({ name, file }) => [name, readNpy(file)]))),
    // The first turn is a single run, which tells how many the later ones can hold.
    bestIn: (milliseconds) => bestOf(Math.max(1, Math.ceil(milliseconds / best))),
    memory: () =>
      Promise.resolve({
        weightBytes: memory.weight_bytes,
        arenaBytes: memory.arena_bytes,
        scratchBytes: memory.scratch_bytes,
      }),
    release: () => Promise.resolve(),
  };
}
