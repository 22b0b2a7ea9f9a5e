// The native CLI as a contestant. It times its own runs, so loading is not counted.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { readNpy } from '../tests/cases/npy.ts';
import type { Contestant, Tensors } from './contestant.ts';
import type { Model } from './models.ts';
import type { Options } from './options.ts';

const CLI = fileURLToPath(new URL('../build/native/twinfer', import.meta.url));

interface RunReport {
  isa: string;
  arithmetic: string;
  outputs: { name: string; file: string }[];
}

export async function enterCli(model: Model, options: Options): Promise<Contestant> {
  const modelArguments = [
    model.file,
    ...Object.entries(model.inputFiles).flatMap(([name, file]) => ['--input', `${name}=${file}`]),
    ...['--threads', String(options.threads), '--json'],
    ...(options.reproducible ? ['--reproducible'] : []),
  ];
  async function call<Report>(command: string, ...rest: string[]): Promise<Report> {
    const { stdout } = await promisify(execFile)(CLI, [command, ...modelArguments, ...rest]);
    return JSON.parse(stdout) as Report;
  }

  async function outputs(): Promise<Tensors> {
    const folder = await mkdtemp(path.join(tmpdir(), 'twinfer-bench-'));
    try {
      const report = await call<RunReport>('run', '--output-dir', folder);
      return Object.fromEntries(report.outputs.map(({ name, file }) => [name, readNpy(file)]));
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  async function bestOf(runs: number): Promise<number> {
    return (await call<{ best_ms: number }>('bench', '--warmup', '2', '--runs', String(runs)))
      .best_ms;
  }

  const { isa, arithmetic } = await call<RunReport>('run');
  return { variant: `${isa}, ${arithmetic}`, outputs, bestOf, release: () => Promise.resolve() };
}
