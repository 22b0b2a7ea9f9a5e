// Compiles each wasm file once.
import { compileWasm } from '#host';

import type { CodedError, ErrorCode } from '../core/errors.ts';

/** They outlive their engines, so that the next one starts at once, with optimised code. */
const compiled = new Map<string, Promise<WebAssembly.Module>>();

export function compile(url: string): Promise<WebAssembly.Module> {
  const compiling = compiled.get(url) ?? compileWasm(url);
  compiled.set(url, compiling);
  return compiling;
}

/** After a start has failed, so that the next one tries again. */
export function forgetCompiled(url: string): void {
  compiled.delete(url);
}

export function codeOfFailure(error: unknown): ErrorCode {
  const { code, name } = error as Partial<CodedError>;
  if (code === 'out_of_memory' || name === 'RangeError') return 'out_of_memory';
  const cannotRun = code === 'unsupported' || code === 'internal' || name === 'CompileError';
  return cannotRun ? 'unsupported' : 'io';
}
