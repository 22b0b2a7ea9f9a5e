import { replacesNativeRuntime } from '#host';

import { env } from './env.ts';
import { acrossCopies } from './package_copies.ts';

export function warnOnce(message: string, silentAt = ['error', 'fatal']): void {
  const { warned } = acrossCopies();
  if (warned.has(message) || silentAt.includes(env.logLevel ?? '')) return;
  warned.add(message);
  console.warn(`twinfer: ${message}`);
}

/** Libraries set the level to 'error' unasked, and their users need this most. */
export function warnIfFasterIsExpected(isOtherProviderFirst: boolean): void {
  if (isOtherProviderFirst || acrossCopies().hasGpuEntry || replacesNativeRuntime()) {
    const message =
      'models run on the CPU, in WebAssembly, also in place of onnxruntime-node or of a GPU provider such as WebGPU';
    warnOnce(message, ['fatal']);
  }
}
