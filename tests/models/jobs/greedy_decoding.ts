// Greedy decoding, for decoders with a key-value cache as Optimum exports them.
import type { Tensors } from '../../../harness/case_folder.ts';
import type { Decoding } from '../../../harness/fetched_models.ts';
import { floats, indexOfLargest, integers, named } from '../../../harness/tensors.ts';
import type { OpenModel } from './open_model.ts';

const PAST = 'past_key_values.';

/** A decoder's job/decoding.json. */

/** `otherInputs` takes the number of tokens in the cache, and of new ones. */
export async function decodeGreedily(
  decoder: OpenModel,
  { prompt, endToken, limit, emptyCacheShape }: Omit<Decoding, 'tokens'>,
  otherInputs: (cached: number, fresh: number) => Tensors,
): Promise<number[]> {
  const empty = floats(new Float32Array(), emptyCacheShape);
  const cache = Object.fromEntries(
    decoder.inputNames.filter((name) => name.startsWith(PAST)).map((name) => [name, empty]),
  );
  const tokens = [...prompt];
  let cached = 0;
  while (tokens.length < prompt.length + limit) {
    const fresh = tokens.slice(cached);
    const outputs = await decoder.run({
      input_ids: integers(fresh, [1, fresh.length]),
      ...cache,
      ...otherInputs(cached, fresh.length),
    });
    const logits = named(outputs, 'logits').data as Float32Array;
    const next = indexOfLargest(logits.subarray(-logits.length / fresh.length));
    if (next === endToken) break;
    cached = tokens.length;
    tokens.push(next);
    for (const name of Object.keys(cache)) {
      const present = named(outputs, name.replace(PAST, 'present.'));
      // Cross-attention's keys and values come from the first run alone.
      if (present.data.length > 0) cache[name] = present;
    }
  }
  return tokens.slice(prompt.length);
}
