import { afterAll, describe, test } from 'vitest';

import type { Target } from './runners/target.ts';

/** Defines a suite for each target, or a skipped test that says why it cannot run here. */
export function describeTargets(targets: Target[], defineTests: (target: Target) => void): void {
  afterAll(() => Promise.all(targets.map((target) => target.close())));

  for (const target of targets) {
    const { name, skipReason } = target;
    if (skipReason === undefined) {
      describe(name, () => {
        defineTests(target);
      });
    } else {
      test(name, ({ skip }) => {
        // The default reporter counts skipped tests, but does not name them.
        process.stderr.write(`Skipped ${name}: ${skipReason}\n`);
        skip(skipReason);
      });
    }
  }
}
