// Ordinary uses of transformers.js. Nothing here knows which runtime is underneath.
import {
  env,
  interpolate_4d,
  matmul,
  pipeline,
  rfft,
  slice,
  Tensor,
  topk,
} from '@huggingface/transformers';

const SENTENCES = ['A kitten sleeps on the sofa.', 'Shares fell sharply.', 'My cat is napping.'];
const PROMPT = 'The lighthouse keeper opened the door and';

/** `folder` is a path in Node, and a URL path in a page. */
export function useModelsIn(folder: string): void {
  Object.assign(env, {
    allowRemoteModels: false,
    allowLocalModels: true,
    localModelPath: folder,
    useBrowserCache: false,
    useFSCache: false,
  });
}

export async function embed(dtype: 'fp32' | 'q8'): Promise<number[][]> {
  const extract = await pipeline('feature-extraction', 'minilm', { dtype });
  const embeddings = await extract(SENTENCES, { pooling: 'mean', normalize: true });
  await extract.dispose();
  return embeddings.tolist();
}

export async function continuePrompt(): Promise<string> {
  const generate = await pipeline('text-generation', 'distilgpt2', { dtype: 'fp32' });
  const [{ generated_text }] = await generate(PROMPT, { max_new_tokens: 8, do_sample: false });
  await generate.dispose();
  return generated_text;
}

/** The library runs each of these as a model of one node. */
export async function operateOnTensors() {
  const values = Array.from({ length: 48 }, (_, index) => (index * 29) % 53);
  const image = new Tensor('float32', values, [1, 2, 4, 6]);
  const resize = (mode: string) => interpolate_4d(image, { size: [7, 5], mode });
  const [largest, places] = await topk(image.view(2, 24), 3);
  const results = {
    nearest: await resize('nearest'),
    bilinear: await resize('bilinear'),
    bicubic: await resize('bicubic'),
    product: await matmul(image.view(8, 6), image.view(6, 8)),
    spectrum: await rfft(image.view(3, 16), new Tensor('int64', [1n], [])),
    sliced: await slice(image, [1, 0], [4, 6], [2, 3], [1, 2]),
    largest,
    places,
  };
  return Object.entries(results).map(([name, { type, dims, data }]) => {
    return { name, type, dims, values: Array.from(data, Number) };
  });
}
