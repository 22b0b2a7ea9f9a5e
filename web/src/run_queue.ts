// Drives a backend's host manager, in slices between the event loop's tasks.
import { inNextTask } from '#host';

import type { Call } from './channel.ts';
import { codedError } from './errors.ts';
import { checked, type WasmBindings, type WasmQueue } from './wasm_module.ts';

// Half a frame at 60 Hz. A slice ends only between nodes.
const SLICE_MILLISECONDS = 8;

export interface Admission {
  priority: number;
  /** How many runs may wait, from this one on. */
  maxQueued: number;
}

interface Outstanding {
  bindings: WasmBindings;
  priority: number;
  call: Call;
  resolve: () => void;
  reject: (error: unknown) => void;
}

function cancelled(): Error {
  return codedError('cancelled', 'the run was cancelled');
}

export class RunQueue {
  readonly wasm: WasmQueue;
  private readonly runs = new Set<Outstanding>();
  private maxQueued: number | undefined;
  private isScheduled = false;
  /** Short runs share a slice, so that a loop which awaits them lets the event loop turn too. */
  private leftOfSlice = SLICE_MILLISECONDS;

  constructor(wasm: WasmQueue) {
    this.wasm = wasm;
  }

  /** Settles when the run has ended, and the bindings are the caller's again. */
  run(
    bindings: WasmBindings,
    outputs: readonly string[],
    { priority, maxQueued }: Admission,
    call: Call,
  ): Promise<void> {
    if (call.isCalledOff?.()) throw cancelled();
    if (this.maxQueued !== maxQueued) {
      checked(this.wasm.setMaxQueued(maxQueued));
      this.maxQueued = maxQueued;
    }
    if (this.runs.size > maxQueued) this.dropCalledOff();
    checked(bindings.submit(outputs, priority));
    if (!this.isScheduled) {
      this.isScheduled = true;
      // As good as at once, but runs that are asked for together still go by priority.
      if (this.leftOfSlice > 0) void Promise.resolve().then(this.work);
      else inNextTask(this.workAfterTurn);
    }
    return new Promise((resolve, reject) => {
      this.runs.add({ bindings, priority, call, resolve, reject });
    });
  }

  /** Asking before each slice stops a run as soon as a listener could, and serves `terminate` too. */
  private dropCalledOff(): void {
    for (const run of this.runs) {
      // If cancelling fails for want of memory, the run still stops at its next node.
      if (!run.call.isCalledOff?.() || run.bindings.cancel() !== undefined) continue;
      this.runs.delete(run);
      run.reject(cancelled());
    }
  }

  private readonly workAfterTurn = (): void => {
    this.leftOfSlice = SLICE_MILLISECONDS;
    this.work();
  };

  private readonly work = (): void => {
    try {
      this.dropCalledOff();
      const start = performance.now();
      checked(this.wasm.work(SLICE_MILLISECONDS));
      this.leftOfSlice -= performance.now() - start;
      this.settleEnded();
    } catch (error) {
      // The engine itself has failed. Nobody is left waiting for it.
      const stranded = [...this.runs];
      this.runs.clear();
      for (const run of stranded) run.reject(error);
      for (const run of stranded) run.bindings.cancel();
    } finally {
      this.isScheduled = this.runs.size > 0;
      if (this.isScheduled) inNextTask(this.workAfterTurn);
    }
  };

  private settleEnded(): void {
    const left = this.wasm.outstanding();
    const ended: Outstanding[] = [];
    for (const run of this.runs) {
      if (ended.length === this.runs.size - left) break;
      if (left === 0 || run.bindings.hasEnded()) ended.push(run);
    }
    ended.sort((a, b) => b.priority - a.priority);
    for (const run of ended) {
      const failure = run.bindings.outcome();
      this.runs.delete(run);
      if (failure) run.reject(codedError(failure.failure, failure.message));
      else run.resolve();
    }
  }
}
