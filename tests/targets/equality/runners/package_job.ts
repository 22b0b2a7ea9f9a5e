import { readTensors, type Tensors } from '../../../../harness/case_folder.ts';
import { SEED, type Arithmetic, type Backend, type Run } from './target.ts';

/** A run, in a form that can be sent to another process or to a page. */
export interface PackageJob {
  /** A path in Node, and a URL in a page. */
  model: string;
  feeds: Tensors[];
  engine: 'native' | 'wasm';
  backend: Backend;
  arithmetic: Arithmetic;
  reproducible: boolean;
  seed: number;
  threads: number;
  traced: boolean;
}

export function packageJob(
  run: Run,
  model: string,
  engine: PackageJob['engine'] = 'wasm',
): PackageJob {
  const { testCase, backend, arithmetic, threads, traced = false } = run;
  const feeds = testCase.samples.map((sample) => readTensors(sample, 'inputs'));
  return {
    model,
    feeds,
    engine,
    backend,
    arithmetic,
    reproducible: arithmetic === 'unfused',
    seed: SEED,
    threads,
    traced,
  };
}
