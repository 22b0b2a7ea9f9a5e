// The npm package as a target, in the shell of JavaScriptCore, which is Safari's engine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { build } from 'esbuild';

import { findProgram } from '../../../../harness/programs.ts';
import { packageJob, type PackageJob } from './package_job.ts';
import { skipUnlessFull, type Result, type Target } from './target.ts';
import { readAnswer, writeJob } from './text_jobs.ts';

const BROWSER_ENTRY = fileURLToPath(new URL('../../../../dist/browser.js', import.meta.url));

async function startShell(executable: string) {
  const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-jsc-'));
  const script = path.join(folder, 'shell.mjs');
  await build({
    entryPoints: [fileURLToPath(new URL('./javascriptcore_shell.ts', import.meta.url))],
    bundle: true,
    format: 'esm',
    outfile: script,
    // The checkout's "sideEffects": false would drop the shell's globals.
    ignoreAnnotations: true,
    define: { 'import.meta.url': JSON.stringify(pathToFileURL(BROWSER_ENTRY)) },
  });
  const args = ['--useWasmRelaxedSIMD=false', '-m', script];
  const child = spawn(executable, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(child, 'close');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    /** The shell answers in order, so jobs may overlap. */
    async ask(job: PackageJob): Promise<Result[]> {
      child.stdin.write(`${writeJob(job)}\n`);
      const line = await lines.next();
      if (line.done) throw new Error(`jsc ended with ${String(await ended)} on ${job.model}`);
      return readAnswer(line.value);
    },
    async close() {
      child.kill();
      await ended;
      rmSync(folder, { recursive: true });
    },
  };
}

export function javascriptCoreTarget(): Target {
  const executable = findProgram('jsc');
  let shell: ReturnType<typeof startShell> | undefined;
  return {
    name: 'wasm in JavaScriptCore',
    // Safari has no relaxed SIMD, and the shell no workers.
    arithmetics: ['unfused'],
    threadCounts: [1],
    skipReason: skipUnlessFull('jsc', executable),
    async run(run) {
      shell ??= startShell(String(executable));
      // The package must find by itself that it needs the plain module.
      return (await shell).ask({ ...packageJob(run, run.testCase.model), reproducible: false });
    },
    async close() {
      await (await shell)?.close();
    },
  };
}
