// Every case gives the same bytes on every target, on any number of threads, alone or in a batch.
import { describe, test, vi } from 'vitest';

import { CASES_FOLDER, generatedCases } from '../cases/case_folder.ts';
import { Baselines } from './baselines.ts';
import { describeTargets } from './describe_targets.ts';
import { finish } from './mismatch.ts';
import { allTargets } from './targets/all_targets.ts';

vi.setConfig({ maxConcurrency: 2 });

const bundles = generatedCases('bundled');
const targets = allTargets(CASES_FOLDER);
const baselines = new Baselines(targets);

describeTargets(targets, (target) => {
  describe.for(target.arithmetics)('%s', (arithmetic) => {
    describe.for(target.threadCounts)('threads: %i', (threads) => {
      for (const testCase of bundles) {
        test.concurrent(testCase.name, async () => {
          const run = { target, testCase, backend: 'cpu', arithmetic, threads } as const;
          await baselines.expectSameBits(await finish(run));
        });
      }
    });
  });
});
