// How long runs have kept the event loop waiting.

/** An `await` takes one to three of these, so this spans any usual chain of async functions. */
const MICROTASKS_BETWEEN_RUNS = 64;

/**
 * Adds up the work done in one task of the event loop. No API tells when a task ends, and a message
 * to oneself would queue behind the very events that must not share a slice. So the task is taken
 * to have ended once some microtasks have passed without a run.
 */
export class TimeSlice {
  spentMilliseconds = 0;
  private microtasksLeft = 0;

  add(milliseconds: number): void {
    this.spentMilliseconds += milliseconds;
    if (this.microtasksLeft === 0) void Promise.resolve().then(this.countDown);
    this.microtasksLeft = MICROTASKS_BETWEEN_RUNS;
  }

  private readonly countDown = (): void => {
    if (--this.microtasksLeft > 0) void Promise.resolve().then(this.countDown);
    else this.spentMilliseconds = 0;
  };
}
