// Trained models give right answers on real inputs, with the same bits on every target.
import { describe, expect, test } from 'vitest';

import { readJson, readTensors, type Case } from '../../harness/case_folder.ts';
import { findError } from '../../harness/closeness.ts';
import { fetchedModel, MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { named } from '../../harness/tensors.ts';
import { Baselines } from '../targets/equality/baselines.ts';
import { describeTargets } from '../targets/equality/describe_targets.ts';
import { finish } from '../targets/equality/mismatch.ts';
import { allTargets } from '../targets/equality/runners/all_targets.ts';
import type { Arithmetic, SampleResult, Target } from '../targets/equality/runners/target.ts';
import { MODELS, type Expectations } from './catalog.ts';
import { expectRoundingLikeOnnxruntimes } from './rounding.ts';

const { TWINFER_FULL, TWINFER_EXHAUSTIVE } = process.env;

/** Relative to the output's largest element. */
const USUAL_TOLERANCE = 1e-4;

/** Which samples run where. An emulator is hundreds of times slower than the machine. */
function share(target: Target, arithmetic: Arithmetic, { cost }: Expectations, isFirst: boolean) {
  if (cost === 'light' || TWINFER_EXHAUSTIVE === '1') return target.emulated ? 'small' : 'all';
  if (arithmetic !== target.arithmetics[0]) return 'none';
  if (!target.emulated) return isFirst ? 'all' : 'small';
  return cost === 'heavy' && target.name.startsWith('aarch64 neon') ? 'small' : 'none';
}

function expectLikeOnnxruntime({ sample, outputs }: SampleResult, tolerance: number) {
  const expected = readTensors(sample, 'outputs');
  expect(Object.keys(outputs).sort()).toEqual(Object.keys(expected).sort());
  for (const [name, tensor] of Object.entries(expected)) {
    const error = findError(named(outputs, name), tensor, { of_largest: tolerance });
    if (error !== undefined) expect.fail(`sample "${sample.name}": output "${name}" ${error}`);
  }
}

function expectRightAnswers(model: Case, expectations: Expectations, result: SampleResult) {
  const { readAnswers, tolerances, incomparable, unrounded } = expectations;
  const { sample, outputs } = result;
  if (incomparable?.includes(sample.name)) return;
  if (unrounded) return expectRoundingLikeOnnxruntimes([result], fetchedModel(unrounded).folder);
  expectLikeOnnxruntime(result, tolerances?.[sample.name] ?? USUAL_TOLERANCE);

  // The lone row has no other sentence to be near, and must equal its row of the batch anyway.
  if (!readAnswers || sample.name === 'row') return;
  const labels = readJson(sample, 'labels.json') as string[];
  expect(readAnswers(outputs, model, sample)).toEqual(
    labels.map((label): unknown => expect.toBeOneOf(label.split('|'))),
  );
}

function defineTests() {
  const targets = allTargets(MODELS_FOLDER);
  const baselines = new Baselines(targets);
  const first = targets.find(({ skipReason }) => skipReason === undefined);

  describeTargets(targets, (target) => {
    const threads = Math.max(...target.threadCounts);
    describe.for(target.arithmetics)('%s', (arithmetic) => {
      for (const [name, expectations] of Object.entries(MODELS)) {
        const samples = share(target, arithmetic, expectations, target === first);
        if (samples === 'none') continue;
        test(name, { timeout: 3_600_000 }, async () => {
          const testCase = fetchedModel(name);
          if (samples === 'small') {
            testCase.samples = testCase.samples.filter((sample) => sample.name === 'small');
          }
          expect(testCase.samples).not.toHaveLength(0);
          const finished = await finish({ target, testCase, backend: 'cpu', arithmetic, threads });
          for (const result of finished.results) expectRightAnswers(testCase, expectations, result);
          await baselines.expectSameBits(finished);
        });
      }
    });
  });
}

if (TWINFER_FULL === '1') defineTests();
else test.skip('trained models, which run in `npm run test:full`');
