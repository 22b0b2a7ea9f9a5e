// Trained models give right answers on real inputs, with the same bits on every target.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { readCase, readJson, readTensors, type Case, type Sample } from '../cases/case_folder.ts';
import { findError, type Tolerance } from '../cases/closeness.ts';
import { Baselines } from '../equality/baselines.ts';
import { describeTargets } from '../equality/describe_targets.ts';
import { finish } from '../equality/mismatch.ts';
import { allTargets } from '../equality/targets/all_targets.ts';
import type { SampleResult, Target } from '../equality/targets/target.ts';
import { nearestTopics, recognizedText, topClasses, type AnswerReader } from './answers.ts';

const {
  TWINFER_CACHE,
  TWINFER_FULL,
  XDG_CACHE_HOME = path.join(homedir(), '.cache'),
} = process.env;
const MODELS_FOLDER = path.join(TWINFER_CACHE ?? path.join(XDG_CACHE_HOME, 'twinfer'), 'models');

const MODELS: Record<string, AnswerReader> = {
  minilm: nearestTopics,
  resnet18: topClasses,
  'ppocr-rec': recognizedText,
};

function toleranceFor(model: Case, sample: Sample): Tolerance {
  // On the long lines of small print, onnxruntime is itself 2.7e-4 from the model run in float64.
  const magnifiesRounding = model.name === 'ppocr-rec' && ['batch', 'row'].includes(sample.name);
  return { of_largest: magnifiesRounding ? 1e-3 : 1e-4 };
}

/** An emulator is hundreds of times slower, so it takes the smallest sample alone. */
function modelFor(target: Target, name: string): Case {
  const model = readCase(path.join(MODELS_FOLDER, name));
  return {
    ...model,
    samples: model.samples.filter(({ name }) => !target.emulated || name === 'small'),
  };
}

function expectRightAnswers(model: Case, readAnswers: AnswerReader, result: SampleResult) {
  const { sample, outputs } = result;
  const [name, expected] = Object.entries(readTensors(sample, 'outputs'))[0] ?? expect.fail();
  const output = outputs[name] ?? expect.fail(`there is no output "${name}"`);
  const error = findError(output, expected, toleranceFor(model, sample));
  if (error !== undefined) expect.fail(`sample "${sample.name}": output "${name}" ${error}`);

  // The lone row has no other sentence to be near, and must equal its row of the batch anyway.
  if (sample.name === 'row') return;
  const labels = readJson(sample, 'labels.json') as string[];
  expect(readAnswers(output, model, sample)).toEqual(
    labels.map((label): unknown => expect.toBeOneOf(label.split('|'))),
  );
}

function defineTests() {
  if (!existsSync(path.join(MODELS_FOLDER, '.complete'))) {
    throw new Error('the trained models are missing; run tools/models/fetch.sh');
  }
  const targets = allTargets(MODELS_FOLDER);
  const baselines = new Baselines(targets);

  describeTargets(targets, (target) => {
    const threads = Math.max(...target.threadCounts);
    describe.for(target.arithmetics)('%s', (arithmetic) => {
      for (const [name, readAnswers] of Object.entries(MODELS)) {
        test(name, { timeout: 600_000 }, async () => {
          const testCase = modelFor(target, name);
          expect(testCase.samples).not.toHaveLength(0);
          const finished = await finish({ target, testCase, backend: 'cpu', arithmetic, threads });
          for (const result of finished.results) expectRightAnswers(testCase, readAnswers, result);
          await baselines.expectSameBits(finished);
        });
      }
    });
  });
}

if (TWINFER_FULL === '1') defineTests();
else test.skip('trained models, which run in `npm run test:full`');
