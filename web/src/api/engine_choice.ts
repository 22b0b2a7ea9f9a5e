// Decides where a session runs, and on how many threads.
import { whyNoAddon } from '#addon';
import { isPage, mayShareMemory, usableCores } from '#host';

import type { EngineChoice } from '../client/shared_engine.ts';
import { invalidArgument, kindOf } from '../core/errors.ts';
import { env } from '../env/env.ts';
import { warnIfNativeIsExpected } from '../env/warnings.ts';
import { flagOf, WASM_SETTINGS, warnOfUnknown } from './options.ts';

// In wasm each thread is a worker, with some megabytes of its own.
const MOST_DEFAULT_THREADS = 4;
const MOST_THREADS = 64;

function hasAddon(): boolean {
  const reason = whyNoAddon();
  if (reason !== undefined) warnIfNativeIsExpected(reason);
  return reason === undefined;
}

export function readEngineChoice(
  options: Record<string, unknown>,
  asksForWasm: boolean,
): EngineChoice {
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
  const isNative = !asksForWasm && !precompiled && hasAddon();
  const wanted = chosen ?? Math.min(usableCores(), isNative ? Infinity : MOST_DEFAULT_THREADS);
  return {
    isNative,
    inWorker: flagOf('worker', options.worker ?? (wasm.proxy === true || isPage())),
    isWorkerChosen: options.worker != null || wasm.proxy === true,
    threads: mayShareMemory() && !precompiled ? Math.min(wanted, MOST_THREADS) : 1,
    isCountChosen: chosen !== undefined,
    precompiled,
  };
}
