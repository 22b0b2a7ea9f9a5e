// What ../bindings.cc gives JavaScript.
import type { ElementType } from './element_types.ts';
import { codedError, type ErrorCode } from './errors.ts';
import type { Arithmetic, MemoryUse, NodeAssignment, UnsupportedNode } from './reports.ts';
import type { TracedStep } from './trace.ts';

interface Failure {
  failure: ErrorCode;
  message: string;
}

export type Outcome<Result = undefined> = Result | Failure;

/** A view of wasm memory, valid until the next call into the module. */
type WasmBytes = Uint8Array;

export interface TensorDescription {
  name: string;
  type: ElementType;
  /** Undefined if the file declares no rank. */
  shape: (number | string)[] | undefined;
}

export interface SessionDescription {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
  arithmetic: Arithmetic;
  instructionSet: string;
}

// The engine calls the functions of these two. They never throw: a string says what went wrong.
export interface WasmFile {
  location: string;
  size: number;
  read: (offset: number, into: WasmBytes) => string | undefined;
}

export interface WasmFiles {
  model: WasmFile;
  external: WasmFile[];
  /** For any location that `external` lacks. */
  openBeside: ((location: string) => WasmFile | string) | undefined;
}

export interface SessionSettings {
  backend: string;
  reproducible: boolean;
  seed: number | undefined;
  threads: number;
  planner: 'offset' | 'blob';
  /** Zero for none. */
  maxSequenceLength: number;
  overridableInitializers: boolean;
  winograd: boolean;
  memoryLimit: number;
  timeLimit: number;
}

export interface WasmModule {
  createRuntime(): Outcome<WasmRuntime>;
  // These are from ../../targets/platform/wasm_threads.h.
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
