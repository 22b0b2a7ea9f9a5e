// Trained models keep their answers in half arithmetic, and give Arm's bits on this machine.
import { describe, expect, test } from 'vitest';

import { readJson, readTensors } from '../../harness/case_folder.ts';
import { fetchedModel, MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { named } from '../../harness/tensors.ts';
import { Baselines } from '../targets/equality/baselines.ts';
import { finish } from '../targets/equality/mismatch.ts';
import { allTargets } from '../targets/equality/runners/all_targets.ts';
import { MODELS } from './catalog.ts';
import { decibels, numbersOf } from './signals.ts';

const LEAST_DECIBELS = 40;
/**
 * These three long lines have characters in doubt, whose probabilities magnify any error a thousand
 * times. They reach 34 dB, and with float16 operands and exact sums would reach 36.
 */
const ILL_CONDITIONED: Record<string, number> = { 'ppocr-rec/batch': 30, 'ppocr-rec/row': 30 };
const NAMES = ['resnet50', 'mobilenet-v3', 'ppocr-det', 'ppocr-cls', 'ppocr-rec', 'minilm'];

function defineTests(name: string) {
  const settings = { backend: 'cpu', arithmetic: 'half', threads: 2 } as const;

  test("is near onnxruntime's float32, and right", { timeout: 600_000 }, async () => {
    const target = allTargets(MODELS_FOLDER).find(({ skipReason }) => !skipReason)!;
    const testCase = fetchedModel(name);
    const { results } = await finish({ ...settings, target, testCase });
    expect(results).not.toHaveLength(0);
    for (const { sample, outputs } of results) {
      for (const [output, expected] of Object.entries(readTensors(sample, 'outputs'))) {
        const ratio = decibels(numbersOf(named(outputs, output)), numbersOf(expected));
        const least = ILL_CONDITIONED[`${name}/${sample.name}`] ?? LEAST_DECIBELS;
        expect(ratio, sample.name).toBeGreaterThan(least);
      }
      const readAnswers = MODELS[name]?.readAnswers;
      if (!readAnswers || sample.name === 'row') continue;
      const labels = readJson(sample, 'labels.json') as string[];
      expect(readAnswers(outputs, testCase, sample)).toEqual(
        labels.map((label): unknown => expect.toBeOneOf(label.split('|'))),
      );
    }
  });

  test("has the bits of Arm's float16 instructions", { timeout: 600_000 }, async () => {
    const targets = allTargets(MODELS_FOLDER);
    const target = targets.find((each) => each.name === 'aarch64 neon-dot under qemu')!;
    const testCase = fetchedModel(name);
    testCase.samples = testCase.samples.filter((sample) => sample.name === 'small');
    await new Baselines(targets).expectSameBits(await finish({ ...settings, target, testCase }));
  });
}

if (process.env.TWINFER_FULL === '1') describe.for(NAMES)('%s', defineTests);
else test.skip('trained models in half arithmetic, which run in `npm run test:full`');
