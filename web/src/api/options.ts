// What the options of create and of run have in common.
import { invalidArgument, kindOf } from '../core/errors.ts';
import { DEFAULT_SETTINGS } from '../engine/settings.ts';
import { warnOnce } from '../env/warnings.ts';

// twinfer's, and then those of onnxruntime that have no effect here.
const FOR_BOTH = 'signal extra logSeverityLevel logVerbosityLevel';
export const RUN_OPTIONS = `priority terminate ${FOR_BOTH} tag activeLoraAdapters`.split(' ');
export const SESSION_OPTIONS = [
  ...Object.keys(DEFAULT_SETTINGS),
  'executionProviders externalData enableProfiling planner seed',
  `intraOpNumThreads worker onProgress ${FOR_BOTH} interOpNumThreads`,
  'freeDimensionOverrides graphOptimizationLevel enableCpuMemArena enableMemPattern executionMode',
  'optimizedModelFilePath profileFilePrefix logId preferredOutputLocation enableGraphCapture',
  'epContextDataRead',
].flatMap((line) => line.split(' '));
export const WASM_SETTINGS = 'numThreads proxy simd trace initTimeout wasmPaths wasmBinary'.split(
  ' ',
);

export function flagOf(name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw invalidArgument(`${name} must be true or false, not ${kindOf(value)}`);
}

export function readOptions(options: unknown): Record<string, unknown> {
  if (kindOf(options ?? {}) === 'Object') return (options ?? {}) as Record<string, unknown>;
  throw invalidArgument(`the options must be an object, not ${kindOf(options)}`);
}

export function readSignal(signal: unknown): AbortSignal | undefined {
  if (signal == null) return undefined;
  if (typeof (signal as AbortSignal).aborted === 'boolean') return signal as AbortSignal;
  throw invalidArgument(`signal must be an AbortSignal, not ${kindOf(signal)}`);
}

/** The share of their pairs of letters that two names have in common. */
function likeness(first: string, second: string): number {
  const [a, b] = [first.toLowerCase().replaceAll('_', ''), second.toLowerCase()];
  const shared = [...a.slice(1)].filter((_, index) => b.includes(a.slice(index, index + 2)));
  return (2 * shared.length) / (a.length + b.length - 2);
}

export function warnOfUnknown(what: string, options: object, known: string[]): void {
  for (const name of Object.keys(options)) {
    if (known.includes(name)) continue;
    const best = known.reduce((a, b) => (likeness(name, b) > likeness(name, a) ? b : a));
    const hint = likeness(name, best) >= 0.4 ? `; did you mean "${best}"?` : '';
    warnOnce(`${JSON.stringify(name)} is not a ${what}, and has no effect${hint}`);
  }
}
