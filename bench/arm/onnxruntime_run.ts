// Usage: onnxruntime_run.ts MODEL [NAME FILE]...
// Prints the milliseconds of onnxruntime's second run. The first allocates, and plans its memory.
import { InferenceSession, Tensor } from 'onnxruntime-node';

import { readNpy } from '../../harness/npy.ts';

async function timeRun(model: string, inputs: string[]): Promise<number> {
  const feeds: Record<string, Tensor> = {};
  for (let at = 0; at < inputs.length; at += 2) {
    const [name = '', file = ''] = inputs.slice(at);
    const { type, data, dims } = readNpy(file);
    feeds[name] = new Tensor(type as 'float32', data as Float32Array, dims);
  }
  const session = await InferenceSession.create(model, {
    intraOpNumThreads: 1,
    logSeverityLevel: 3,
  });
  await session.run(feeds);
  const start = performance.now();
  await session.run(feeds);
  return performance.now() - start;
}

const [model = '', ...inputs] = process.argv.slice(2);
void timeRun(model, inputs).then(console.log);
