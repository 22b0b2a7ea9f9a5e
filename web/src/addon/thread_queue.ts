// The runs that the addon does on its own threads. A host manager orders them, and starts the next
// without waiting for the event loop.
import { clearInterval, setInterval } from 'node:timers';

import { withCode } from '../core/errors.ts';
import type { Admission, RunResult } from '../engine/engine.ts';
import { checked } from '../engine/module.ts';
import type { RunJob } from '../engine/run_job.ts';
import { cancelled, CountingQueue } from '../engine/run_queue.ts';
import type { AddonBindings, AddonSession } from './addon_module.ts';

/** A run's `terminate` flag has no event, so runs are asked this often. */
const WATCH_MILLISECONDS = 4;

export interface EndedRun {
  result: RunResult;
  milliseconds: number;
}

interface Entry {
  job: RunJob<AddonBindings>;
  priority: number;
  resolve: (run: EndedRun) => void;
  reject: (error: unknown) => void;
}

export class ThreadQueue extends CountingQueue {
  private unsent: Entry[] = [];
  /** Those that have not been told to stop. */
  private readonly submitted = new Set<Entry>();
  private readonly stoppable = new Set<Entry>();
  /** The limit that the host manager has been given. */
  private told: number | undefined;
  private watch: NodeJS.Timeout | undefined;

  get outstanding(): number {
    return this.unsent.length + this.submitted.size;
  }

  /** The session's threads then leave no core idle, and share none. */
  setMostActive(session: AddonSession, count: number): void {
    if (count !== this.told) checked(session.setMostActive(count));
    this.mostActive = this.told = count;
  }

  run(job: RunJob<AddonBindings>, { priority }: Admission): Promise<EndedRun> {
    return new Promise((resolve, reject) => {
      // Runs that are asked for together go by priority.
      if (this.unsent.push({ job, priority, resolve, reject }) === 1) queueMicrotask(this.send);
    });
  }

  protected dropCancelled(): void {
    this.unsent = this.unsent.filter((entry) => {
      if (!entry.job.isCancelled?.()) return true;
      this.fail(entry, cancelled());
      return false;
    });
    for (const entry of this.stoppable) {
      if (!entry.job.isCancelled?.()) continue;
      entry.job.bind().stop();
      this.forget(entry);
    }
  }

  private readonly send = (): void => {
    if (this.unsent.some(({ job }) => job.isCancelled?.())) this.dropCancelled();
    const entries = this.unsent.splice(0).sort((a, b) => b.priority - a.priority);
    for (const entry of entries) void this.see(entry);
  };

  /** Sees a run through. */
  private async see(entry: Entry): Promise<void> {
    const { job, priority } = entry;
    this.submitted.add(entry);
    if (job.isCancelled) {
      this.stoppable.add(entry);
      this.watch ??= setInterval(() => this.dropCancelled(), WATCH_MILLISECONDS);
    }
    try {
      const ending = checked(job.bind().submit(job.plan.fetches ?? [], priority, !job.plan.kept));
      const { milliseconds } = checked(await ending);
      entry.resolve({ result: job.result(), milliseconds });
      job.end();
      this.ended.succeeded++;
    } catch (error) {
      this.fail(entry, error);
    }
    this.forget(entry);
  }

  private forget(entry: Entry): void {
    this.submitted.delete(entry);
    this.stoppable.delete(entry);
    if (this.stoppable.size > 0) return;
    clearInterval(this.watch);
    this.watch = undefined;
  }

  private fail({ job, reject }: Entry, cause: unknown): void {
    const error = withCode(cause);
    this.ended[error.code === 'cancelled' ? 'cancelled' : 'failed']++;
    job.end();
    reject(error);
  }
}
