// How Node gets at files, threads and the event loop. browser.ts has the same exports.
import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { setTimeout } from 'node:timers';
import { parentPort as parent, Worker, type MessagePort } from 'node:worker_threads';

import type { LiteModules } from './lite_modules.ts';
import type { Port, WorkerPort } from './port.ts';

export { setImmediate as inNextTask } from 'node:timers';

export { openPath } from './node_files.ts';

export const isPage = (): boolean => false;
export const usableCores = (): number => availableParallelism();
export const mayShareMemory = (): boolean => true;

export function isPath(name: string): boolean {
  return !/^(https?|data|blob):/i.test(name);
}

/** The whole module is already on the disk. */
export const liteModules: (() => LiteModules) | undefined = undefined;

export async function compileWasm(file: URL): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(file));
}

export function workerScript(): string {
  return new URL('./node-worker.cjs', import.meta.url).href;
}

export function quantizerScript(): string {
  return new URL('./node-quantizer-worker.cjs', import.meta.url).href;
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

/** npm and Yarn install an aliased package in a folder of the alias's name. */
export function replacesNativeRuntime(): boolean {
  return import.meta.url.includes('/onnxruntime-node/dist/');
}
