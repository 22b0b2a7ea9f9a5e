// Decides where a session runs, and on how many threads.
import { isPage, mayShareMemory, usableCores } from '#host';

import type { EngineChoice } from '../client/shared_engine.ts';
import { invalidArgument, kindOf } from '../core/errors.ts';
import { env } from '../env/env.ts';
import { flagOf, WASM_SETTINGS, warnOfUnknown } from './options.ts';

// Each thread is a worker, with some megabytes of its own, and few layers gain from more than four.
const MOST_DEFAULT_THREADS = 4;
const MOST_THREADS = 64;

export function readEngineChoice(options: Record<string, unknown>): EngineChoice {
  const { wasm, wasmModule: precompiled } = env;
  warnOfUnknown('setting of env.wasm', wasm, WASM_SETTINGS);
  if (precompiled !== undefined && kindOf(precompiled) !== 'WebAssembly.Module') {
    throw invalidArgument(
      `env.wasmModule must be a WebAssembly.Module, not ${kindOf(precompiled)}`,
    );
  }
  // As in onnxruntime-web, anything but a count leaves the choice open.
  const chosen = [options.intraOpNumThreads, wasm.numThreads].find(
    (count): count is number => Number.isInteger(count) && (count as number) > 0,
  );
  const wanted = chosen ?? Math.min(usableCores(), MOST_DEFAULT_THREADS);
  return {
    inWorker: flagOf('worker', options.worker ?? (wasm.proxy === true || isPage())),
    isWorkerChosen: options.worker != null || wasm.proxy === true,
    threads: mayShareMemory() && !precompiled ? Math.min(wanted, MOST_THREADS) : 1,
    isCountChosen: chosen !== undefined,
    precompiled,
  };
}
