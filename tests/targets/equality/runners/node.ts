// The npm package as a target, in a process of its own so that any version of Node can run it.
import { fork, type ChildProcess } from 'node:child_process';

import { packageJob, type PackageJob } from './package_job.ts';
import type { Arithmetic, Result, Target } from './target.ts';

function ask(child: ChildProcess, job: PackageJob): Promise<Result[]> {
  return new Promise((resolve, reject) => {
    const onExit = (code: number | null, signal: string | null) => {
      reject(new Error(`Node ended with ${String(signal ?? code)} on ${job.model}`));
    };
    child.once('exit', onExit).once('message', (answer: Result[] | string) => {
      child.off('exit', onExit);
      if (typeof answer === 'string') reject(new Error(answer));
      else resolve(answer);
    });
    child.send(job);
  });
}

export function nodeTarget(
  name: string,
  execPath: string,
  arithmetics: Arithmetic[],
  engine: PackageJob['engine'] = 'wasm',
): Target {
  let child: ChildProcess | undefined;
  let lastRun: Promise<unknown> = Promise.resolve();

  const running = () => {
    if (!child?.connected) {
      child = fork(new URL('./node_process.ts', import.meta.url), {
        execPath,
        execArgv: ['--import', 'tsx'],
        serialization: 'advanced',
      });
    }
    return child;
  };

  return {
    name,
    arithmetics,
    threadCounts: engine === 'wasm' ? [1, 3] : [2],
    run(run) {
      // One at a time, so that each answer belongs to the last job sent.
      const results = lastRun.then(() =>
        ask(running(), packageJob(run, run.testCase.model, engine)),
      );
      lastRun = results.catch(() => undefined);
      return results;
    },
    close() {
      child?.kill();
      return Promise.resolve();
    },
  };
}
