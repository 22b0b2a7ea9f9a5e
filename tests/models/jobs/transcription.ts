// Speech to text with Whisper.
import { readJson } from '../../../harness/case_folder.ts';
import { fetchedModel, jobJson, jobModel, type Decoding } from '../../../harness/fetched_models.ts';
import { floats, only } from '../../../harness/tensors.ts';
import { decodeGreedily } from './greedy_decoding.ts';
import { openModel } from './open_model.ts';

export interface Transcription {
  tokens: number[];
  /** In lower case, without punctuation. */
  words: string;
}

export async function transcribe(sound: Float32Array, sampleRate: number): Promise<Transcription> {
  const extractor = await openModel(fetchedModel('whisper-features').model);
  const features = await extractor.run({
    audio: floats(sound, [1, sound.length]),
    sample_rate: floats(Float32Array.of(sampleRate), [1]),
  });

  const encoder = await openModel(jobModel(fetchedModel('whisper-encoder'), 'published'));
  const states = only(await encoder.run(features, ['last_hidden_state']));

  const decoder = fetchedModel('whisper-decoder');
  const tokens = await decodeGreedily(
    await openModel(decoder.model),
    jobJson(decoder, 'decoding') as Decoding,
    (cached) => ({
      encoder_hidden_states: states,
      use_cache_branch: { type: 'bool', data: Uint8Array.of(cached > 0 ? 1 : 0), dims: [1] },
    }),
  );
  const texts = readJson(decoder, 'classes.json') as string[];
  const text = tokens.map((token) => texts[token]).join('');
  return { tokens, words: text.toLowerCase().match(/\w+/g)?.join(' ') ?? '' };
}
