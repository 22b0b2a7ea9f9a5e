// The Python package as a target, from the wheel that tests/native/python/run.sh has installed.
import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { tensorFiles } from '../../../../harness/case_folder.ts';
import { readNpy } from '../../../../harness/npy.ts';
import { callSetup } from '../../../../harness/setup_script.ts';
import { SEED, type Result, type Run, type Target } from './target.ts';

const fromHere = (file: string) => fileURLToPath(new URL(file, import.meta.url));

function start() {
  const venv = callSetup('python_venv', fromHere('../../../native/python/requirements.txt'));
  const child = spawn(path.join(venv, 'bin/python'), ['-B', fromHere('./python_process.py')], {
    env: { PYTHONPATH: fromHere('../../../../build/installed_wheels/twinfer') },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  return { child, answers: createInterface(child.stdout)[Symbol.asyncIterator]() };
}

export function pythonTarget(): Target {
  let python: ReturnType<typeof start> | undefined;

  async function run({ testCase, arithmetic, threads }: Run): Promise<Result[]> {
    const { child, answers } = (python ??= start());
    const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-outputs-'));
    const samples = testCase.samples.map((sample) => tensorFiles(sample, 'inputs'));
    const job = { model: testCase.model, samples, arithmetic, threads, seed: SEED, folder };
    try {
      child.stdin.write(`${JSON.stringify(job)}\n`);
      const { value = '"Python has ended"' } = await answers.next();
      const answer = JSON.parse(value) as [string, string][][] | string;
      if (typeof answer === 'string') throw new Error(answer);
      return answer.map((files) => ({
        outputs: Object.fromEntries(files.map(([name, file]) => [name, readNpy(file)])),
        steps: [],
      }));
    } finally {
      rmSync(folder, { recursive: true });
    }
  }

  return {
    name: 'Python',
    arithmetics: ['fused', 'unfused'],
    threadCounts: [2],
    lacksTraces: true,
    run,
    close: async () => void python?.child.kill(),
  };
}
