import { replacesNativeRuntime } from '#host';

import { env } from './env.ts';

// Aliases install several copies of the package, and each entry is bundled apart.
const WARNED = Symbol.for('twinfer.warned');

export function warnOnce(message: string, silentAt = ['error', 'fatal']): void {
  const warned = ((globalThis as { [WARNED]?: Set<string> })[WARNED] ??= new Set());
  if (warned.has(message) || silentAt.includes(env.logLevel ?? '')) return;
  warned.add(message);
  console.warn(`twinfer: ${message}`);
}

/** Libraries set the level to 'error' unasked, and their users need these most. */
export function warnOfSurprise(message: string): void {
  warnOnce(message, ['fatal']);
}

export function warnOfOtherProvider(): void {
  warnOfSurprise('models run on the CPU, also in place of a GPU provider such as WebGPU');
}

export function warnIfNativeIsExpected(reason: string): void {
  if (!replacesNativeRuntime()) return;
  warnOfSurprise(`models run in WebAssembly, for want of the native addon: ${reason}`);
}
