import { version } from '../../../package.json';
import { invalidArgument, shown } from '../core/errors.ts';
import type { QueueCounters } from '../core/reports.ts';
import { countRuns } from './run_counters.ts';

/**
 * onnxruntime-web's global settings, with `queue` and `wasmModule`. Those with no comment have no
 * effect: `wasmPaths` and `wasmBinary` in particular often point at onnxruntime's own binary.
 */
export interface Env {
  readonly queue: {
    /** How many runs may wait behind the one under way. One more fails with 'queue_full'. */
    maxQueued: number;
    counters(): Promise<QueueCounters>;
  };
  /** "twinfer/twinfer.wasm", compiled, for hosts that can neither fetch nor compile it. */
  wasmModule?: WebAssembly.Module;
  /** 'error' silences warnings about options, and 'fatal' all. */
  logLevel?: 'verbose' | 'info' | 'warning' | 'error' | 'fatal';
  readonly versions: { readonly common: string };
  readonly wasm: {
    /** For sessions that have no `intraOpNumThreads`. */
    numThreads?: number;
    simd?: boolean | 'fixed' | 'relaxed';
    /** True makes `worker` the default everywhere. False has no effect, as libraries set it. */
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

export declare namespace Env {
  type WebAssemblyFlags = Env['wasm'];
  type WebGLFlags = Env['webgl'];
  type WebGpuFlags = Env['webgpu'];
  type WasmPrefixOrFilePaths = NonNullable<WebAssemblyFlags['wasmPaths']>;
  type WasmFilePaths = Exclude<WasmPrefixOrFilePaths, string>;
}

let maxQueued = Infinity;

export const env: Env = {
  queue: {
    get maxQueued() {
      return maxQueued;
    },
    set maxQueued(count) {
      if (count !== Infinity && !(Number.isInteger(count) && count >= 0)) {
        throw invalidArgument(`maxQueued must be a whole number or Infinity, not ${shown(count)}`);
      }
      maxQueued = count;
    },
    counters: countRuns,
  },
  logLevel: 'warning',
  versions: { common: version },
  wasm: {},
  webgl: {},
  webgpu: {},
};
