import type { Tensor } from './tensor.ts';

/** One step of a run: a node of the model, or several that were fused. */
export interface TracedStep {
  /** The node's name, or its first output's if it has none. */
  node: string;
  op: string;
  /** Of the first output, such as "[1,56,56,64]". */
  shape: string;
  /** Of all its outputs. */
  fingerprint: string;
  milliseconds: number;
}

export interface TracedRun {
  outputs: Record<string, Tensor>;
  steps: TracedStep[];
}

// The keys of a session's experimental members. They are registered, as each entry is bundled apart.
export const RUN_TRACED: unique symbol = Symbol.for('twinfer.runTraced');
export const INSTRUCTION_SET: unique symbol = Symbol.for('twinfer.instructionSet');
