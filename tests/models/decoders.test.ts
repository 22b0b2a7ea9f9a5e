// What onnxruntime's builder writes for small seeded language models of several families.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import path from 'node:path';

import { InferenceSession } from 'twinfer';
import { describe, expect, test } from 'vitest';

import { readCase, readTensors, type Case, type Tensors } from '../../harness/case_folder.ts';
import { findError, valuesOf } from '../../harness/closeness.ts';
import { fetchedModel, sampleInputs } from '../../harness/fetched_models.ts';
import { bytesOf } from '../../harness/npy.ts';
import { integers, named } from '../../harness/tensors.ts';
import { Baselines } from '../targets/equality/baselines.ts';
import { describeTargets } from '../targets/equality/describe_targets.ts';
import { finish } from '../targets/equality/mismatch.ts';
import { allTargets } from '../targets/equality/runners/all_targets.ts';
import { expectRoundingLikeOnnxruntimes } from './rounding.ts';

/** Both round their outputs to float16, and twinfer attends to the cache as it is rounded. */
const FLOAT16_TOLERANCE = 4 * 2 ** -10;

function expectLikeOnnxruntime({ name }: Case, expected: Tensors, outputs: Tensors) {
  const tolerance = { of_largest: name.includes('fp16') ? FLOAT16_TOLERANCE : 1e-4 };
  for (const [output, tensor] of Object.entries(expected))
    expect(findError(named(outputs, output), tensor, tolerance), output).toBeUndefined();
}

/** The logits of a prompt that is read in parts of so many tokens. */
async function logitsInParts(session: InferenceSession, prompt: Tensors, size: number) {
  const tokens = Array.from(valuesOf(named(prompt, 'input_ids')), Number);
  const feeds = { ...prompt };
  const logits = [];
  for (let first = 0; first < tokens.length; first += size) {
    const fresh = tokens.slice(first, first + size);
    const length = first + fresh.length;
    feeds.input_ids = integers(fresh, [1, fresh.length]);
    feeds.attention_mask = integers(Array<number>(length).fill(1), [1, length]);
    if (prompt.position_ids) {
      const leading = prompt.position_ids.dims.slice(0, -1);
      const positions = Array<number[]>(leading[0]!).fill(fresh.map((_, at) => first + at));
      feeds.position_ids = integers(positions.flat(), [...leading, fresh.length]);
    }
    const outputs = (await session.run(feeds)) as Tensors;
    for (const name of Object.keys(feeds).filter((input) => input.startsWith('past')))
      feeds[name] = named(outputs, name.replace(/^[^.]*/, 'present'));
    logits.push(bytesOf(named(outputs, 'logits')));
  }
  return Buffer.concat(logits);
}

function defineTests() {
  const script = ['tools/models/decoders/export.sh'];
  const corpus = execFileSync('bash', script, { encoding: 'utf8' }).trim();
  const names = readdirSync(corpus).filter((name) => !name.startsWith('.'));
  const models = names.map((name) => readCase(path.join(corpus, name)));
  const targets = allTargets(corpus);
  const baselines = new Baselines(targets);

  describeTargets(targets, (target) => {
    const threads = Math.max(...target.threadCounts);
    describe.for(target.arithmetics)('%s', (arithmetic) => {
      const chosen = models.filter(
        ({ name }) => !target.emulated || /^(gemma3|qwen3.5-moe)/.test(name),
      );
      test.for(chosen)('$name', async (testCase) => {
        const finished = await finish({ target, testCase, backend: 'cpu', arithmetic, threads });
        const twin = `${testCase.name}-unrounded`;
        if (names.includes(twin))
          expectRoundingLikeOnnxruntimes(finished.results, path.join(corpus, twin));
        else {
          for (const { sample, outputs } of finished.results)
            expectLikeOnnxruntime(testCase, readTensors(sample, 'outputs'), outputs);
        }
        await baselines.expectSameBits(finished);
      });
    });
  });

  test.for(models)('$name has no slow node', async ({ model }) => {
    const session = await InferenceSession.create(model);
    expect((await session.assignments()).filter(({ isSlow }) => isSlow)).toEqual([]);
  });

  // A recurrent state of float16 is rounded whenever it leaves a run.
  const exact = models.filter(({ name }) => /^(gemma|qwen3-)/.test(name) || !name.includes('fp16'));
  test.for([...exact, fetchedModel('smollm2-q4')])(
    '$name gives the same logits for a prompt, whole or token by token',
    async (testCase) => {
      const session = await InferenceSession.create(testCase.model);
      const prompt = sampleInputs(testCase, 'prompt');
      const whole = await logitsInParts(session, prompt, Infinity);
      for (const size of [1, 5])
        expect((await logitsInParts(session, prompt, size)).equals(whole)).toBe(true);
      await session.release();
    },
  );
}

if (process.env.TWINFER_FULL === '1') defineTests();
else test.skip('language models, which run in `npm run test:full`');
