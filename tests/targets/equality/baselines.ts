import { expect } from 'vitest';

import { findMismatch, findRowMismatch, finish, type FinishedRun } from './mismatch.ts';
import type { Run, Target } from './runners/target.ts';

/** What every run must equal: the same run on one thread of the first target that can do it. */
export class Baselines {
  readonly #targets: Target[];
  readonly #finished = new Map<string, Promise<FinishedRun>>();

  constructor(targets: Target[]) {
    this.#targets = targets.filter(({ skipReason }) => skipReason === undefined);
  }

  of(run: Run): Promise<FinishedRun> {
    const key = JSON.stringify([run.testCase, run.backend, run.arithmetic, run.traced]);
    const target = this.#targets.find(
      ({ arithmetics }) => run.arithmetic === 'half' || arithmetics.includes(run.arithmetic),
    );
    const finished =
      this.#finished.get(key) ?? finish({ ...run, target: target ?? run.target, threads: 1 });
    this.#finished.set(key, finished);
    return finished;
  }

  /** Fails unless the run has the baseline's bytes, and a row alone those of the row in a batch. */
  async expectSameBits(finished: FinishedRun): Promise<void> {
    const baseline = await this.of(finished.run);
    const mismatch = (await findMismatch(baseline, finished)) ?? findRowMismatch(finished);
    if (mismatch !== undefined) expect.fail(mismatch);
  }
}
