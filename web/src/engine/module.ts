// What the C++ code gives JavaScript, both in wasm and in the Node addon.
import { codedError, type ErrorCode } from '../core/errors.ts';
import type { MemoryUse, NodeAssignment } from '../core/reports.ts';
import type { TracedStep } from '../core/trace.ts';
import type { Holding, NewCaches, SessionDescription } from './engine.ts';
import type { NamedBytes } from './named_bytes.ts';

interface Failure {
  failure: ErrorCode;
  message: string;
}

export type Outcome<Result = undefined> = Result | Failure;

export interface ModuleSession<Bindings> {
  describe(): Outcome<SessionDescription>;
  memory(): MemoryUse;
  assignments(): Outcome<NodeAssignment[]>;
  startTrace(): Outcome;
  endTrace(): Outcome<{ json: string }>;
  createBindings(): Outcome<Bindings>;
  /** Lets go of the tensors that it holds under these numbers. */
  drop(ids: number[]): void;
  /** Only after its bindings. */
  delete(): unknown;
}

export const NUMBERS_OF_A_CACHE = 11;

export interface ModuleBindings {
  /** The session keeps an input's tensor under that number. */
  hold(input: string, id: number): Outcome;
  bindHeld(fed: Holding['fed']): Outcome;
  holdCaches(firstId: number): Outcome<NewCaches>;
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

/** How tensors pass to and from a module's memory. */
export interface Transfer<Bindings> {
  copyIn(bindings: Bindings, inputs: NamedBytes[]): void;
  /** The bytes have a buffer to themselves. */
  copyOut(bindings: Bindings, name: string): NamedBytes;
}

/** Returns a call's result, or throws its failure. */
export function checked<Result extends object | undefined>(outcome: Outcome<Result>): Result {
  if (outcome !== undefined && 'failure' in outcome) {
    throw codedError(outcome.failure, outcome.message);
  }
  return outcome;
}
