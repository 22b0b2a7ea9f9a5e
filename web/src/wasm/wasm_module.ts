// What web/embind/inference.cc gives JavaScript.
import type { ByteSource } from '../core/byte_source.ts';
import { codedError, type ErrorCode } from '../core/errors.ts';
import type { MemoryUse, NodeAssignment, UnsupportedNode } from '../core/reports.ts';
import type { TracedStep } from '../core/trace.ts';
import type { SessionDescription } from '../engine/engine.ts';
import type { SessionSettings } from '../engine/settings.ts';

interface Failure {
  failure: ErrorCode;
  message: string;
}

export type Outcome<Result = undefined> = Result | Failure;

/** A view of wasm memory, valid until the next call into the module. */
type WasmBytes = Uint8Array;

/** No exception may unwind through wasm, so its functions give a message in place of throwing. */
export type WasmFile = ByteSource<string>;

export interface WasmFiles {
  model: WasmFile;
  external: (WasmFile & { location: string })[];
}

export interface WasmModule {
  createRuntime(): Outcome<WasmRuntime>;
  // These are from targets/platform/wasm/wasm_threads.h.
  _twinfer_add_helper(callerMaySleep: boolean): number;
  _twinfer_help: (helper: number) => never;
  _twinfer_lose_helper: () => void;
}

export interface WasmRuntime {
  load(files: WasmFiles, settings: SessionSettings): Outcome<WasmSession>;
  check(files: WasmFiles, settings: SessionSettings): Outcome<UnsupportedNode[]>;
}

export interface WasmSession {
  describe(): Outcome<SessionDescription>;
  memory(): MemoryUse;
  assignments(): Outcome<NodeAssignment[]>;
  startTrace(): Outcome;
  endTrace(): Outcome<{ json: string }>;
  createBindings(): Outcome<WasmBindings>;
  /** Only after its bindings. */
  delete(): void;
}

export interface WasmBindings {
  /** Binds a new tensor, for the caller to fill. */
  allocateInput(name: string, onnxType: number, dims: readonly number[]): Outcome<WasmBytes>;
  /** Gives what `gather` does, which must copy `dims` and not throw. */
  view<View>(
    name: string,
    gather: (onnxType: number, dims: Float64Array, bytes: WasmBytes) => View,
  ): Outcome<View>;
  feedBack(output: string, input: string): Outcome;
  runTraced(outputs: readonly string[]): Outcome<TracedStep[]>;
  /** Begins a run. Until it has ended or is stopped, the tensors are to be left alone. */
  start(outputs: readonly string[]): Outcome;
  /** Runs for about so long, and at least one node. */
  work(milliseconds: number): Outcome;
  isRunning(): boolean;
  /** Cancels a run, or clears one away that has failed. */
  stop(): void;
  delete(): void;
}

/** Returns a call's result, or throws its failure. */
export function checked<Result extends object | undefined>(outcome: Outcome<Result>): Result {
  if (outcome !== undefined && 'failure' in outcome) {
    throw codedError(outcome.failure, outcome.message);
  }
  return outcome;
}
