// Every case gives the same bytes on every target, on any number of threads, alone or in a batch.
import { describe, expect, test, vi } from 'vitest';

import {
  CASES_FOLDER,
  generatedCases,
  tensorFiles,
  type Case,
} from '../../../harness/case_folder.ts';
import { Baselines } from './baselines.ts';
import { describeTargets } from './describe_targets.ts';
import { findDivergence, findMismatch, finish } from './mismatch.ts';
import { allTargets, otherEngines } from './runners/all_targets.ts';
import type { Run } from './runners/target.ts';

vi.setConfig({ maxConcurrency: 2 });

const bundles = generatedCases('bundled');
const targets = [...allTargets(CASES_FOLDER), ...otherEngines(CASES_FOLDER)];
const baselines = new Baselines(targets);

function testEachBundle(settings: Omit<Run, 'testCase'>) {
  for (const testCase of bundles) {
    test.concurrent(testCase.name, async () => {
      await baselines.expectSameBits(await finish({ ...settings, testCase }));
    });
  }
}

function holdsTraps({ samples }: Case): boolean {
  const inputs = samples.flatMap((sample) => tensorFiles(sample, 'inputs'));
  return inputs.some(([name]) => name.startsWith('traps.exact_operators.'));
}

// A trace finds a mismatch only if equal runs have equal traces, whatever NaNs pass between nodes.
function testTrace(settings: Omit<Run, 'testCase'>) {
  test.concurrent('tracing changes no bit, and traces agree', async () => {
    const run = { ...settings, testCase: bundles.find(holdsTraps) ?? expect.fail('no traps') };
    const traced = await finish({ ...run, traced: true });
    expect(await findMismatch(await baselines.of(run), traced)).toBeUndefined();

    const [steps = [], baselineSteps = []] = [traced, await baselines.of(traced.run)].map(
      ({ results }) => results.flatMap(({ steps }) => steps),
    );
    expect(steps).not.toHaveLength(0);
    expect(findDivergence(baselineSteps, steps)).toBeUndefined();
  });
}

describeTargets(targets, (target) => {
  describe.for(target.arithmetics)('%s', (arithmetic) => {
    describe.for(target.threadCounts)('threads: %i', (threads) => {
      testEachBundle({ target, backend: 'cpu', arithmetic, threads });
    });
    if (!target.lacksTraces) testTrace({ target, backend: 'cpu', arithmetic, threads: 1 });
  });

  // Emulating it under an emulator is too slow. The engine's own tests cover those targets.
  if (!target.emulated || /neon-(dot|a55)/.test(target.name)) {
    describe('half', () => {
      const threads = Math.max(...target.threadCounts);
      testEachBundle({ target, backend: 'cpu', arithmetic: 'half', threads });
    });
  }

  // It has no kernels and one arithmetic, so the plainest target of each build stands for the rest.
  if (!target.arithmetics.includes('fused')) {
    describe('reference backend', () => {
      testEachBundle({ target, backend: 'reference', arithmetic: 'unfused', threads: 1 });
    });
  }
});
