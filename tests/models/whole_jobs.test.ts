// The npm package does whole jobs, in which one run's outputs make the next one's inputs.
import { describe, expect, test } from 'vitest';

import { readTensors } from '../../harness/case_folder.ts';
import { findError } from '../../harness/closeness.ts';
import {
  fetchedModel,
  jobJson,
  jobModel,
  jobTensor,
  sampleInputs,
  type Decoding,
} from '../../harness/fetched_models.ts';
import { floats, integers, named, only } from '../../harness/tensors.ts';
import { decodeGreedily } from './jobs/greedy_decoding.ts';
import { openModel } from './jobs/open_model.ts';
import { readPage } from './jobs/page_reading.ts';
import { findSpeech, type Span } from './jobs/speech_detection.ts';
import { transcribe } from './jobs/transcription.ts';
import { decibels, energy, numbersOf, spectrogram } from './signals.ts';

/** How much quiet a recording may have before and after its sentence. */
const QUIET_SECONDS = 0.5;

describe.runIf(process.env.TWINFER_FULL === '1')('whole jobs', { timeout: 600_000 }, () => {
  test('PP-OCR reads a scanned page', async () => {
    const model = fetchedModel('ppocr-det');
    const prose = jobJson(model, 'lines') as string[];
    const lines = await readPage(jobTensor(model, 'page'));
    // The model is made for Chinese, and whether it sees a narrow space depends on the crop.
    const withoutSpaces = (line: string) => line.replaceAll(' ', '');
    // Below the prose is code that the edge of the scan cuts through.
    expect(lines.slice(0, prose.length).map(withoutSpaces)).toEqual(prose.map(withoutSpaces));
  });

  test.for(['silero-v4', 'silero-v5'])('%s finds two sentences in a clip', async (name) => {
    const model = fetchedModel(name);
    const { probabilities, spans } = await findSpeech(model);
    const expected = jobTensor(model, 'probabilities');
    const actual = floats(probabilities, [probabilities.length]);
    expect(findError(actual, expected, { absolute: 1e-4 })).toBeUndefined();

    const near = (second: number): unknown =>
      expect.toSatisfy((found: number) => Math.abs(found - second) < QUIET_SECONDS);
    expect(spans).toEqual((jobJson(model, 'spans') as Span[]).map((span) => span.map(near)));
  });

  test('Whisper transcribes a recording', async () => {
    const decoder = fetchedModel('whisper-decoder');
    const recording = sampleInputs(fetchedModel('whisper-features'), 'small');
    const sound = named(recording, 'audio').data as Float32Array;
    expect(await transcribe(sound, 16_000)).toEqual({
      tokens: (jobJson(decoder, 'decoding') as Decoding).tokens,
      words: jobJson(decoder, 'transcript'),
    });
  });

  test("DistilGPT-2 writes onnxruntime's greedy tokens", async () => {
    const model = fetchedModel('distilgpt2');
    const decoding = jobJson(model, 'decoding') as Decoding;
    const tokens = await decodeGreedily(await openModel(model.model), decoding, (cached, fresh) => {
      const positions = Array.from({ length: cached + fresh }, (_, position) => position);
      return {
        attention_mask: integers(
          positions.map(() => 1),
          [1, positions.length],
        ),
        position_ids: integers(positions.slice(cached), [1, fresh]),
      };
    });
    expect(tokens).toHaveLength(decoding.limit);
    expect(tokens).toEqual(decoding.tokens);
  });

  test("SmolLM2 in 4 bits answers a question with onnxruntime's tokens", async () => {
    const model = fetchedModel('smollm2-q4');
    const decoding = jobJson(model, 'decoding') as Decoding;
    const tokens = await decodeGreedily(
      await openModel(model.model),
      decoding,
      (cached, fresh) => ({
        attention_mask: integers(new Array<number>(cached + fresh).fill(1), [1, cached + fresh]),
      }),
    );
    expect(tokens).toEqual(decoding.tokens);
    // Those tokens as text.
    expect(jobJson(model, 'answer')).toContain('Paris');
  });

  test.for(['piper', 'kokoro'])('%s speaks, and Whisper understands', async (name) => {
    const model = fetchedModel(name);
    const speaker = await openModel(model.model);
    const feeds = speaker.inputNames.map((input) => [input, jobTensor(model, input)] as const);
    const sound = only(await speaker.run(Object.fromEntries(feeds))).data as Float32Array;
    const { text, sampleRate } = jobJson(model, 'speech') as { text: string; sampleRate: number };
    expect((await transcribe(sound, sampleRate)).words).toBe(text);
  });

  test.for(['t5-encoder-fp16', 'distilgpt2-fp16'])(
    '%s is as near its float32 self as it is in onnxruntime',
    async (name) => {
      const model = fetchedModel(name);
      const session = await openModel(model.model);
      const ours = only(await session.run(sampleInputs(model, 'small')));
      const theirs = only(readTensors(model.samples[0]!, 'outputs'));
      const exact = numbersOf(jobTensor(model, 'float32'));
      expect(decibels(numbersOf(ours), exact)).toBeGreaterThanOrEqual(
        decibels(numbersOf(theirs), exact),
      );
    },
  );

  test("Kokoro's whole sentence sounds like onnxruntime's", async () => {
    const model = fetchedModel('kokoro');
    const speaker = await openModel(model.model);
    const feeds = speaker.inputNames.map((input) => [input, jobTensor(model, input)] as const);
    const ours = numbersOf(only(await speaker.run(Object.fromEntries(feeds))));
    const theirs = numbersOf(jobTensor(model, 'sentence_waveform'));
    expect(ours).toHaveLength(theirs.length);
    expect(decibels(spectrogram(ours), spectrogram(theirs))).toBeGreaterThanOrEqual(20);
    expect(Math.abs(Math.sqrt(energy(ours) / energy(theirs)) - 1)).toBeLessThan(0.05);
  });

  test('Kokoro matches onnxruntime before and after the phases that it takes of noise', async () => {
    const model = fetchedModel('kokoro');
    const names = jobJson(model, 'cut_names') as { angles: string; spectrum: string };
    const cut = await openModel(jobModel(model, 'cut'));
    const outputs = await cut.run({
      ...sampleInputs(model, 'small'),
      [names.spectrum]: jobTensor(model, 'spectrum'),
    });
    const errorOf = (output: string, expected: string) =>
      findError(named(outputs, output), jobTensor(model, expected), { of_largest: 1e-4 });
    expect(errorOf(names.angles, 'angles')).toBeUndefined();
    expect(errorOf('waveform', 'waveform')).toBeUndefined();
  });
});
