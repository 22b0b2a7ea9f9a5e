import { continuePrompt, embed, operateOnTensors, useModelsIn } from './transformers_jobs.js';
import { findSpeech, listen } from './vad_jobs.js';

/** `onnxruntimeFiles` is where vad-web tells the runtime to find its wasm. */
export async function runJobs(origin: string, models: string, onnxruntimeFiles = './') {
  useModelsIn(models);
  return {
    float: await embed('fp32'),
    quantized: await embed('q8'),
    text: await continuePrompt(),
    tensors: await operateOnTensors(),
    speech: await findSpeech(origin),
    v5: await listen(origin, 'v5', onnxruntimeFiles),
    v6: await listen(origin, 'v6', onnxruntimeFiles),
  };
}

export type Results = Awaited<ReturnType<typeof runJobs>>;
