// The caller's side of calibrating and quantizing. The rest is downloaded at the first call.
import type { FileType } from '../api/inference_session.ts';
import { readOptions } from '../api/options.ts';
import { readFeeds } from '../api/run_arguments.ts';
import { bytesOfInputs } from '../api/tensor_bytes.ts';
import { errorAt, invalidArgument, kindOf } from '../core/errors.ts';
import { runJob, type Job } from './job.ts';
import { readSettings } from './settings.ts';
import type {
  CalibrateOptions,
  QuantizedModel,
  QuantizeOptions,
  QuantizeProgress,
  Samples,
} from './types.ts';

function readSamples(samples: unknown): Samples {
  const isObject = typeof samples === 'object' && samples !== null;
  if (isObject && (Symbol.iterator in samples || Symbol.asyncIterator in samples)) {
    return samples as Samples;
  }
  throw invalidArgument(`samples must be an array or an iterable of feeds, not ${kindOf(samples)}`);
}

function bytesOfSample(feeds: unknown, number: number) {
  try {
    return bytesOfInputs(readFeeds(feeds), true);
  } catch (error) {
    throw errorAt(`sample ${String(number)}`, 'invalid_input', error);
  }
}

async function addSamples({ link, watch }: Job, samples: Samples): Promise<void> {
  const total = Array.isArray(samples) ? samples.length : undefined;
  let loaded = 0;
  for await (const feeds of samples) {
    await link.call('addSample', bytesOfSample(feeds, ++loaded));
    watch.report({ stage: 'calibrate', loaded, total } satisfies QuantizeProgress as never);
    if (watch.isCancelled()) return;
  }
  if (loaded === 0) throw invalidArgument('there are no samples');
}

/** Runs a float model on each sample. Gives its profile as text, which `quantize` takes. */
export async function calibrate(
  model: FileType,
  samples: Samples,
  options?: CalibrateOptions,
): Promise<string> {
  const checkedSamples = readSamples(samples);
  return runJob('calibrate', model, readOptions(options), [], async (job) => {
    await job.link.call('load', job.files, job.watch);
    await addSamples(job, checkedSamples);
    return job.link.call('profile', undefined as never);
  });
}

/** Quantizes a float model, and reports each layer's error. */
export async function quantize(
  model: FileType,
  options?: QuantizeOptions,
): Promise<QuantizedModel> {
  const given = readOptions(options);
  const settings = readSettings(given);
  const samples = given.samples == null ? undefined : readSamples(given.samples);
  const { profile } = given;
  if (profile != null && typeof profile !== 'string') {
    throw invalidArgument(`profile must be the text that calibrate gave, not ${kindOf(profile)}`);
  }
  const known = ['samples', 'profile', ...Object.keys(settings)];
  return runJob('quantize', model, given, known, async (job) => {
    if (profile != null) await job.link.call('addProfile', profile);
    await job.link.call('load', job.files, job.watch);
    if (samples) await addSamples(job, samples);
    return job.link.call('quantize', settings, job.watch);
  });
}
