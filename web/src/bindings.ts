// What ../bindings.cc gives JavaScript.
import type { ElementType } from './element_types.ts';
import { codedError, type ErrorCode } from './errors.ts';
import type { TracedStep } from './trace.ts';

interface Failure {
  failure: ErrorCode;
  message: string;
}

type Outcome<Result> = Result | Failure;

/** A view of wasm memory, valid until the next call into the module. */
type WasmBytes = Uint8Array;

export type Arithmetic = 'fused' | 'unfused';

export interface TensorDescription {
  name: string;
  type: ElementType;
  shape: (number | string)[];
}

export interface SessionDescription {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
  arithmetic: Arithmetic;
}

/** Returns what went wrong, if anything. It must not throw. */
export type ReadBytes = (offset: number, into: WasmBytes) => string | undefined;

export interface WasmModule {
  createRuntime(): Outcome<WasmRuntime>;
}

export interface WasmRuntime {
  load(size: number, read: ReadBytes, reproducible: boolean, backend: string): Outcome<WasmSession>;
}

export interface WasmSession {
  describe(): Outcome<SessionDescription>;
  createBindings(): Outcome<WasmBindings>;
  run(bindings: WasmBindings, outputs: readonly string[]): Outcome<undefined>;
  runTraced(bindings: WasmBindings, outputs: readonly string[]): Outcome<TracedStep[]>;
  delete(): void;
}

export interface WasmBindings {
  /** Binds a new tensor, for the caller to fill. */
  allocateInput(
    runtime: WasmRuntime,
    name: string,
    type: ElementType,
    dims: readonly number[],
  ): Outcome<WasmBytes>;
  viewOutput(name: string): Outcome<{ type: ElementType; dims: number[]; bytes: WasmBytes }>;
  delete(): void;
}

/** Returns a call's result, or throws its failure. */
export function checked<Result extends object | undefined>(outcome: Outcome<Result>): Result {
  if (outcome !== undefined && 'failure' in outcome) {
    throw codedError(outcome.failure, outcome.message);
  }
  return outcome;
}
