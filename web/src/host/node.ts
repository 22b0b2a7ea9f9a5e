// How Node gets at files, threads and the event loop. browser.ts has the same exports.
import { readFile } from 'node:fs/promises';
import { setTimeout } from 'node:timers';
import { pathToFileURL } from 'node:url';
import { parentPort as parent, Worker, type MessagePort } from 'node:worker_threads';

import type { ModuleChoice } from './module_choice.ts';
import { packageFile } from './node_package.ts';
import type { Port, WorkerPort } from './port.ts';

export { setImmediate as inNextTask } from 'node:timers';

export { usableCores } from './node_cores.ts';
export { openPath } from './node_files.ts';
export { replacesNativeRuntime } from './node_package.ts';

export const isPage = (): boolean => false;
export const mayShareMemory = (): boolean => true;

export function isPath(name: string): boolean {
  return !/^(https?|data|blob):/i.test(name);
}

/** The whole module is already on the disk. */
export const hasLiteModules = (): boolean => false;

function urlOf(name: string): string {
  return pathToFileURL(packageFile(name)).href;
}

export function engineModule({ kernels, hasThreads }: ModuleChoice): string {
  return urlOf(
    `twinfer${kernels === 'plain' ? '' : '-relaxed'}${hasThreads ? '-threads' : ''}.wasm`,
  );
}

export const quantizerModule = (): string => urlOf('twinfer-quantizer.wasm');
export const workerScript = (): string => urlOf('node-worker.cjs');
export const quantizerScript = (): string => urlOf('node-quantizer-worker.cjs');

export async function compileWasm(url: string): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(new URL(url)));
}

function portOf(target: Worker | MessagePort): Port {
  return {
    post(message, transfer) {
      target.postMessage(message, transfer);
    },
    listen(receive) {
      target.on('message', receive as (message: unknown) => void);
    },
  };
}

export function startWorker(script: string): WorkerPort {
  // The application's loaders and preloaded modules would only slow its start.
  const worker = new Worker(new URL(script), { execArgv: [], env: {} });
  return {
    ...portOf(worker),
    onFailure(fail) {
      worker.on('error', ({ message }) => {
        fail(message);
      });
      worker.on('exit', (status) => {
        fail(`it has exited with status ${String(status)}`);
      });
    },
    keepAlive(isNeeded) {
      if (isNeeded) worker.ref();
      else worker.unref();
    },
    terminate: () => worker.terminate(),
  };
}

export function parentPort(): Port {
  return portOf(parent as MessagePort);
}

export function later(task: () => void, milliseconds: number): void {
  setTimeout(task, milliseconds).unref();
}
