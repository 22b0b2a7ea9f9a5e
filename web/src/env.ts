import { version } from '../../package.json';

/**
 * onnxruntime-web's global settings. Code written for it may set them, and twinfer reads none:
 * `wasmPaths` and `wasmBinary` in particular often point at onnxruntime's own binary.
 */
export interface Env {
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
  logLevel: 'warning',
  versions: { common: version },
  wasm: {},
  webgl: {},
  webgpu: {},
};
