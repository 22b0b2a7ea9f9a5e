// Runs transformers.js in a page, where an import map gives it twinfer.

interface Generator {
  generate(options: object): Promise<unknown>;
}

interface Loader {
  from_pretrained(name: string, options: object): Promise<Generator>;
}

interface Transformers {
  env: object;
  Tensor: new (type: string, data: ArrayBufferView, dims: number[]) => unknown;
  WhisperForConditionalGeneration: Loader;
  AutoModelForCausalLM: Loader;
}

const LIBRARY = '/transformers/transformers.web.js';
const PROMPT_LENGTH = 32;

const loaded: { model: Generator; inputs: object }[] = [];

export async function load(name: 'whisper' | 'smollm2', session_options: object) {
  const library = (await import(LIBRARY)) as Transformers;
  const local = { allowLocalModels: true, allowRemoteModels: false, localModelPath: '/hub/' };
  Object.assign(library.env, local, { useBrowserCache: false, useWasmCache: false });
  const options = { dtype: 'fp32', session_options };
  if (name === 'whisper') {
    const sound = Float32Array.from({ length: 80 * 3000 }, (_, index) => Math.sin(index));
    const model = await library.WhisperForConditionalGeneration.from_pretrained(name, options);
    const input_features = new library.Tensor('float32', sound, [1, 80, 3000]);
    return loaded.push({ model, inputs: { input_features, language: 'en' } }) - 1;
  }
  const ones = () =>
    new library.Tensor('int64', new BigInt64Array(PROMPT_LENGTH).fill(1n), [1, PROMPT_LENGTH]);
  const model = await library.AutoModelForCausalLM.from_pretrained(name, options);
  return loaded.push({ model, inputs: { input_ids: ones(), attention_mask: ones() } }) - 1;
}

/** The mean milliseconds from one token to the next. */
export async function stepTime(id: number, tokens: number): Promise<number> {
  const { model, inputs } = loaded[id] as (typeof loaded)[number];
  const times: number[] = [];
  const streamer = { put: () => times.push(performance.now()), end: () => undefined };
  await model.generate({ ...inputs, min_new_tokens: tokens, max_new_tokens: tokens, streamer });
  // The first call gives the prompt.
  return ((times.at(-1) ?? NaN) - (times[1] ?? NaN)) / (times.length - 2);
}
