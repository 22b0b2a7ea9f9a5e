// The CLI as a target, run directly or under qemu.
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { tensorFiles, type Sample } from '../../../../harness/case_folder.ts';
import { readNpy } from '../../../../harness/npy.ts';
import { SEED, type Arithmetic, type Result, type Run, type Step, type Target } from './target.ts';

export const NATIVE_CLI = fileURLToPath(
  new URL('../../../../build/native/twinfer', import.meta.url),
);
export const AARCH64_CLI = fileURLToPath(
  new URL('../../../../build/aarch64/twinfer', import.meta.url),
);

export interface CliOptions {
  name: string;
  cli: string;
  qemu?: { program: string; cpu: string };
  /** The instruction set to ask for. */
  isa?: string;
  /** The instruction set that the CLI must choose when it is not asked for one. */
  chooses?: string;
}

interface Report {
  arithmetic: Arithmetic;
  isa: string;
  backend: string;
  threads: number;
  outputs: { name: string; file: string }[];
  steps?: Step[];
}

function commandLine({ cli, qemu }: CliOptions, ...words: string[]): [string, string[]] {
  return qemu ? [qemu.program, ['-cpu', qemu.cpu, cli, ...words]] : [cli, words];
}

/** Best first. */
function nativeInstructionSets(cli: string): string[] {
  const text = execFileSync(cli, ['info', '--json'], { encoding: 'utf8' });
  return (JSON.parse(text) as { instruction_sets: string[] }).instruction_sets;
}

function findSkipReason({ cli, qemu, isa }: CliOptions): string | undefined {
  if (qemu) {
    const { error } = spawnSync(qemu.program, ['--version']);
    return error && `${qemu.program} is not installed`;
  }
  return isa && !nativeInstructionSets(cli).includes(isa) ? `this CPU has no ${isa}` : undefined;
}

function checkSettings(report: Report, isa: string, run: Run): void {
  const [reported, wanted] = [report, { ...run, isa }].map(
    (each) => `${each.backend}, ${each.isa}, ${each.arithmetic}, ${String(each.threads)} threads`,
  );
  if (reported !== wanted) {
    throw new Error(`${run.target.name} ran with ${String(reported)}, not ${String(wanted)}`);
  }
}

// Node's own error would repeat the command, which may name hundreds of inputs.
function outputOf(program: string, words: string[], sample: Sample): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, words, { maxBuffer: Infinity }, (error, stdout, stderr) => {
      const status = String(error?.signal ?? error?.code);
      if (error)
        reject(new Error(`${program} ended with ${status} on ${sample.folder}\n${stderr}`));
      else resolve(stdout);
    });
  });
}

async function runSample(options: CliOptions, isa: string, run: Run, sample: Sample) {
  const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-outputs-'));
  // A target without a fused multiply-add must choose unfused arithmetic by itself.
  const reproducible = run.arithmetic === 'unfused' && run.target.arithmetics.includes('fused');
  const [program, words] = commandLine(
    options,
    ...['run', run.testCase.model, '--json', '--output-dir', folder],
    ...['--backend', run.backend, '--threads', String(run.threads), '--seed', String(SEED)],
    ...(options.isa ? ['--isa', options.isa] : []),
    ...(reproducible ? ['--reproducible'] : []),
    ...(run.arithmetic === 'half' ? ['--half'] : []),
    ...(run.traced ? ['--trace'] : []),
    ...tensorFiles(sample, 'inputs').flatMap(([name, file]) => ['--input', `${name}=${file}`]),
  );
  try {
    const report = JSON.parse(await outputOf(program, words, sample)) as Report;
    checkSettings(report, isa, run);
    const outputs = report.outputs.map(({ name, file }) => [name, readNpy(file)] as const);
    return { outputs: Object.fromEntries(outputs), steps: report.steps ?? [] };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function cliTarget(options: CliOptions): Target {
  const isa = options.isa ?? options.chooses ?? nativeInstructionSets(options.cli)[0] ?? '';
  return {
    name: options.name,
    arithmetics: isa === 'portable' ? ['unfused'] : ['fused', 'unfused'],
    threadCounts: [1, 2, 3],
    emulated: options.qemu !== undefined,
    skipReason: findSkipReason(options),
    async run(run) {
      const results: Result[] = [];
      for (const sample of run.testCase.samples) {
        results.push(await runSample(options, isa, run, sample));
      }
      return results;
    },
    close: () => Promise.resolve(),
  };
}
