// A native engine as a contestant, in a Python process of its own.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

import { readNpy, writeNpy } from '../harness/npy.ts';
import { callSetup } from '../harness/setup_script.ts';
import type { Contestant, Engine, Rival, Settings } from './contestant.ts';
import type { Model } from './models.ts';
import { temporaryFolder } from './temporary_folder.ts';

export const RIVALS: Rival[] = ['OpenVINO', 'MNN'];
export type Peer = Engine | Rival;

const FOLDER = fileURLToPath(new URL('./peers', import.meta.url));
let python: string | undefined;

/** A board needs only MNN, and so builds no wheel. */
function pythonFor({ peers }: Settings): string {
  if (peers) return (python ??= setUpPython());
  const venv = callSetup('python_venv', path.join(FOLDER, 'mnn-requirements.txt'));
  return path.join(venv, 'bin/python');
}

function setUpPython(): string {
  const venv = callSetup('python_venv', path.join(FOLDER, 'requirements.txt'));
  // OpenVINO does without this package, which reports its use to its makers.
  const uninstall = ['uninstall', '--quiet', '--yes', 'openvino-telemetry'];
  execFileSync(path.join(venv, 'bin/pip'), uninstall, { stdio: 'ignore' });
  const wheels = ['--no-index', '--find-links', path.join(FOLDER, '../../build/wheels')];
  execFileSync(
    path.join(venv, 'bin/pip'),
    ['install', '--force-reinstall', '--no-deps', ...wheels, 'twinfer'],
    { stdio: 'ignore' },
  );
  return path.join(venv, 'bin/python');
}

export async function enterPeer(peer: Peer, model: Model, settings: Settings): Promise<Contestant> {
  const cwd = temporaryFolder();
  const inputs = Object.entries(model.inputs).flatMap(([name, tensor], index) => {
    writeNpy(path.join(cwd, `input${index}.npy`), tensor);
    return [name, `input${index}.npy`];
  });
  const script = ['-B', path.join(FOLDER, 'contestant.py'), ...(settings.half ? ['--half'] : [])];
  const words = [...script, '--', peer, model.file, String(settings.threads), ...inputs];
  const child = spawn(pythonFor(settings), words, { cwd });
  let log = '';
  child.stderr.on('data', (chunk) => (log += String(chunk)));
  const closed = once(child, 'close');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function reply(): Promise<string> {
    const line = await lines.next();
    if (!line.done) return line.value;
    await closed;
    throw new Error(`${peer} has failed: ${log.trim().split('\n').at(-1) ?? ''}`);
  }

  const { version, outputs } = JSON.parse(await reply()) as { version: string; outputs: string[] };
  const outputOf = (name: string, index: number) =>
    [name, readNpy(path.join(cwd, `${index}.npy`))] as const;
  return {
    variant: version,
    outputs: () => Promise.resolve(Object.fromEntries(outputs.map(outputOf))),
    async bestIn(milliseconds) {
      child.stdin.write(`${milliseconds}\n`);
      return Number(await reply());
    },
    memory: () => Promise.reject(new Error(`${peer} gives no account of its memory`)),
    async release() {
      child.stdin.end();
      await closed;
    },
  };
}
