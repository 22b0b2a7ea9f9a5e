// Runs one run at a time, by priority, in slices between the event loop's tasks.
import { inNextTask } from '#host';

import { codedError, withCode } from '../core/errors.ts';
import type { QueueCounters } from '../core/reports.ts';
import type { Admission } from './engine.ts';
import { TimeSlice } from './time_slice.ts';

// Half a frame at 60 Hz. A slice ends only between nodes.
export const SLICE_MILLISECONDS = 8;
/** For the short runs of one event together. A browser calls 50 ms a long task. */
export const LONG_SLICE_MILLISECONDS = 40;

/** A run that holds nothing in wasm memory until it first works. */
export interface Job<Result> {
  /** Jobs of one owner never overtake each other to start at once. */
  owner: object;
  /** How long it may hold the thread, in the task that asked for it. */
  firstSlice: number;
  isCancelled: (() => boolean) | undefined;
  /** The queue adds to this. */
  millisecondsWorked: number;
  /** Works for about so long. Gives its result once it has ended. */
  work(milliseconds: number): Result | undefined;
  /** Frees what it holds, whether or not it has ended. */
  end(): void;
}

interface Entry {
  job: Job<unknown>;
  priority: number;
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

export function cancelled(): Error {
  return codedError('cancelled', 'the run was cancelled');
}

/** What every queue admits, and counts. */
export abstract class CountingQueue {
  protected readonly ended = { refused: 0, succeeded: 0, failed: 0, cancelled: 0 };
  protected mostActive = 1;

  abstract get outstanding(): number;

  counters(): Omit<QueueCounters, 'sessions'> {
    return { ...this.ended, outstanding: this.outstanding };
  }

  /** Throws if a run could not join the queue now. */
  admit(isCancelled: Job<unknown>['isCancelled'], { maxQueued }: Admission): void {
    if (isCancelled?.()) throw cancelled();
    if (this.outstanding - this.mostActive >= maxQueued) this.dropCancelled();
    if (this.outstanding - this.mostActive < maxQueued) return;
    this.ended.refused++;
    throw codedError(
      'queue_full',
      `queue full: the limits are ${String(this.mostActive)} active and ${String(maxQueued)} queued requests`,
    );
  }

  protected abstract dropCancelled(): void;
}

export class RunQueue extends CountingQueue {
  private readonly slice = new TimeSlice();
  private underWay: Entry | undefined;
  /** In the order in which they start. */
  private waiting: Entry[] = [];
  private isDueInThisTask = false;
  private isDueInNextTask = false;

  get outstanding(): number {
    return this.waiting.length + (this.underWay ? 1 : 0);
  }

  run<Result>(job: Job<Result>, { priority }: Admission): Promise<Result> {
    return new Promise((resolve, reject) => {
      let place = this.waiting.length;
      while (place > 0 && (this.waiting[place - 1] as Entry).priority < priority) place--;
      this.waiting.splice(place, 0, { job, priority, resolve, reject });
      // As good as at once, but runs that are asked for together still go by priority.
      if (!this.isDueInThisTask) void Promise.resolve().then(this.workInThisTask);
      this.isDueInThisTask = true;
    });
  }

  private readonly workInThisTask = (): void => {
    this.isDueInThisTask = false;
    if (this.isDueInNextTask) this.overtake();
    else this.work(({ firstSlice }) => firstSlice);
  };

  private readonly workInNextTask = (): void => {
    this.isDueInNextTask = false;
    this.work(() => SLICE_MILLISECONDS);
  };

  private hasTimeFor(sliceMilliseconds: number): boolean {
    return this.slice.spentMilliseconds < Math.min(sliceMilliseconds, LONG_SLICE_MILLISECONDS);
  }

  private work(sliceOf: (job: Job<unknown>) => number): void {
    this.dropCancelled();
    for (let next; (next = this.underWay ?? this.waiting[0]);) {
      if (!this.hasTimeFor(sliceOf(next.job))) break;
      this.underWay ??= this.waiting.shift();
      if (!this.advance(next, sliceOf(next.job))) break;
      this.underWay = undefined;
    }
    this.isDueInNextTask = this.outstanding > 0;
    if (this.isDueInNextTask) inNextTask(this.workInNextTask);
  }

  /** A run that must settle in its caller's task cannot wait for another model's slices. */
  private overtake(): void {
    const last = this.waiting.at(-1);
    if (last?.job.firstSlice !== Infinity || !this.hasTimeFor(Infinity)) return;
    const others = [this.underWay, ...this.waiting.slice(0, -1)];
    if (others.some((other) => other?.job.owner === last.job.owner)) return;
    this.waiting.pop();
    this.advance(last, Infinity);
    this.overtake();
  }

  /** True if the run has ended. */
  private advance(entry: Entry, milliseconds: number): boolean {
    const start = performance.now();
    try {
      const result = entry.job.work(milliseconds);
      if (result === undefined) return false;
      entry.job.end();
      this.ended.succeeded++;
      entry.resolve(result as never);
    } catch (error) {
      this.fail(entry, 'failed', error);
    } finally {
      const worked = performance.now() - start;
      entry.job.millisecondsWorked += worked;
      this.slice.add(worked);
    }
    return true;
  }

  private fail(entry: Entry, how: 'failed' | 'cancelled', cause: unknown): void {
    const error = withCode(cause);
    this.ended[how]++;
    entry.reject(error);
    // After a trap nothing in the module can be trusted, or need be freed.
    if (error.code !== 'internal') return entry.job.end();
    for (const stranded of [this.underWay, ...this.waiting]) stranded?.reject(error);
    this.underWay = undefined;
    this.waiting = [];
  }

  /** Asking before each slice stops a run as soon as a listener could, and serves `terminate` too. */
  protected dropCancelled(): void {
    const goesOn = (entry: Entry) => {
      if (!entry.job.isCancelled?.()) return true;
      this.fail(entry, 'cancelled', cancelled());
      return false;
    };
    if (this.underWay && !goesOn(this.underWay)) this.underWay = undefined;
    this.waiting = this.waiting.filter(goesOn);
  }
}
