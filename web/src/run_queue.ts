// Drives a backend's host manager. Wasm has no threads, so it works between the event loop's tasks.
import { inNextTask } from '#host';

import { codedError } from './errors.ts';
import type { RunControls } from './run_arguments.ts';
import { checked, type WasmBindings, type WasmQueue } from './wasm_module.ts';

// Half a frame at 60 Hz. A slice ends only between nodes.
const SLICE_MILLISECONDS = 8;
const LARGEST_SIZE_T = 2 ** 32 - 1;

interface Outstanding {
  bindings: WasmBindings;
  controls: RunControls;
  resolve: () => void;
  reject: (error: unknown) => void;
}

function isCalledOff({ signal, options }: RunControls): boolean {
  return signal?.aborted === true || options.terminate === true;
}

/** Named as fetch and Node name theirs, so that code which passes over aborts knows it. */
function cancellation({ signal }: RunControls): Error {
  const cause = signal?.aborted ? { cause: signal.reason as unknown } : undefined;
  const error = codedError('cancelled', 'the run was cancelled', cause);
  return Object.assign(error, { name: 'AbortError' });
}

export class RunQueue {
  /** For each queue, from its next run on. */
  static maxQueued = Infinity;

  readonly wasm: WasmQueue;
  private readonly runs = new Set<Outstanding>();
  private maxQueued: number | undefined;
  private isScheduled = false;

  constructor(wasm: WasmQueue) {
    this.wasm = wasm;
  }

  /** Settles when the run has ended, and the bindings are the caller's again. */
  run(bindings: WasmBindings, outputs: readonly string[], controls: RunControls): Promise<void> {
    if (isCalledOff(controls)) throw cancellation(controls);
    if (this.maxQueued !== RunQueue.maxQueued) {
      this.maxQueued = RunQueue.maxQueued;
      this.wasm.setMaxQueued(Math.min(this.maxQueued, LARGEST_SIZE_T));
    }
    if (this.runs.size > this.maxQueued) this.dropCalledOff();
    checked(bindings.submit(outputs, controls.priority));
    if (!this.isScheduled) {
      // As good as at once, but runs that are asked for together still go by priority.
      this.isScheduled = true;
      void Promise.resolve().then(this.work);
    }
    return new Promise((resolve, reject) => this.runs.add({ bindings, controls, resolve, reject }));
  }

  /** Asking before each slice stops a run as soon as a listener could, and serves `terminate` too. */
  private dropCalledOff(): void {
    for (const run of this.runs) {
      // If cancelling fails for want of memory, the run still stops at its next node.
      if (!isCalledOff(run.controls) || run.bindings.cancel() !== undefined) continue;
      this.runs.delete(run);
      run.reject(cancellation(run.controls));
    }
  }

  private readonly work = (): void => {
    try {
      this.dropCalledOff();
      checked(this.wasm.work(SLICE_MILLISECONDS));
      this.settleEnded();
    } catch (error) {
      // The engine itself has failed. Nobody is left waiting for it.
      const stranded = [...this.runs];
      this.runs.clear();
      for (const run of stranded) run.reject(error);
      for (const run of stranded) run.bindings.cancel();
    } finally {
      this.isScheduled = this.runs.size > 0;
      if (this.isScheduled) inNextTask(this.work);
    }
  };

  private settleEnded(): void {
    const left = this.wasm.outstanding();
    const ended: Outstanding[] = [];
    for (const run of this.runs) {
      if (ended.length === this.runs.size - left) break;
      if (left === 0 || run.bindings.hasEnded()) ended.push(run);
    }
    ended.sort((a, b) => b.controls.priority - a.controls.priority);
    for (const run of ended) {
      const failure = run.bindings.outcome();
      this.runs.delete(run);
      if (failure) run.reject(codedError(failure.failure, failure.message));
      else run.resolve();
    }
  }
}
