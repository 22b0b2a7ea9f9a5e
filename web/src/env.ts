import { version } from '../../package.json';
import { invalidArgument, shown } from './errors.ts';
import type { QueueCounters } from './reports.ts';
import { RunQueue } from './run_queue.ts';
import { countRuns } from './wasm_runtime.ts';

/**
 * onnxruntime-web's global settings, and `queue`. Code written for it may set them, and twinfer
 * reads none: `wasmPaths` and `wasmBinary` in particular often point at onnxruntime's own binary.
 */
export interface Env {
  readonly queue: {
    /** How many runs may wait behind the one under way. One more fails with 'queue_full'. */
    maxQueued: number;
    counters(): Promise<QueueCounters>;
  };
  logLevel?: 'verbose' | 'info' | 'warning' | 'error' | 'fatal';
  readonly versions: { readonly common: string };
  readonly wasm: {
    numThreads?: number;
    simd?: boolean | 'fixed' | 'relaxed';
    proxy?: boolean;
    trace?: boolean;
    initTimeout?: number;
    wasmPaths?: string | { wasm?: URL | string; mjs?: URL | string };
    wasmBinary?: ArrayBufferLike | Uint8Array;
  };
  readonly webgl: Record<string, unknown>;
  readonly webgpu: Record<string, unknown>;
  [name: string]: unknown;
}

export const env: Env = {
  queue: {
    get maxQueued() {
      return RunQueue.maxQueued;
    },
    set maxQueued(count) {
      if (count !== Infinity && !(Number.isInteger(count) && count >= 0)) {
        throw invalidArgument(`maxQueued must be a whole number or Infinity, not ${shown(count)}`);
      }
      RunQueue.maxQueued = count;
    },
    counters: async () => countRuns(),
  },
  logLevel: 'warning',
  versions: { common: version },
  wasm: {},
  webgl: {},
  webgpu: {},
};
