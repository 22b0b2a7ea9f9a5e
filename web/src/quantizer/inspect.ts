// What a model is made of. The quantizer's module has this code, so that inference need not.
import type { FileType, InferenceSession } from '../api/inference_session.ts';
import { readOptions } from '../api/options.ts';
import { readFeeds } from '../api/run_arguments.ts';
import { bytesOfInputs } from '../api/tensor_bytes.ts';
import { runJob } from './job.ts';
import type { CalibrateOptions, MemoryPlan, ModelOutline } from './types.ts';

/** Counts a file's operators and parameters. It needs no external data. */
export async function outline(model: FileType, options?: CalibrateOptions): Promise<ModelOutline> {
  return runJob('outline', model, readOptions(options), [], ({ link, files, watch }) =>
    link.call('outline', files, watch),
  );
}

/** Loads the model anew and runs it once, to give the place and the life of each tensor. */
export async function memoryPlan(
  model: FileType,
  feeds: InferenceSession.FeedsType,
  options?: CalibrateOptions,
): Promise<MemoryPlan> {
  const inputs = bytesOfInputs(readFeeds(feeds), true);
  return runJob('memoryPlan', model, readOptions(options), [], ({ link, files, watch }) =>
    link.call('planMemory', { files, inputs }, watch),
  );
}
