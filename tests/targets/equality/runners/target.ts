import type { Case, Sample, Tensors } from '../../../../harness/case_folder.ts';

export type Arithmetic = 'fused' | 'unfused' | 'half';
export type Backend = 'cpu' | 'reference';

/** For random operators. A target may run each sample in a session of its own, so a case with
 * random operators has one sample. */
export const SEED = 7;

export interface Step {
  node: string;
  op: string;
  shape: string;
  fingerprint: string;
}

export interface Result {
  outputs: Tensors;
  /** Empty unless the run was traced. */
  steps: Step[];
}

/** All of a case's samples, on one target with one set of options. */
export interface Run {
  target: Target;
  testCase: Case;
  backend: Backend;
  arithmetic: Arithmetic;
  threads: number;
  traced?: boolean;
}

/** Somewhere that the engine runs. */
export interface Target {
  name: string;
  /** Its default comes first. Every target also has half arithmetic. */
  arithmetics: Arithmetic[];
  threadCounts: number[];
  emulated?: boolean;
  lacksTraces?: boolean;
  /** Why it cannot be run here, if it cannot. */
  skipReason?: string;
  /** One result for each sample. Throws if the engine reports other settings than those asked for. */
  run(run: Run): Promise<Result[]>;
  /** Ends any process that it keeps between runs. */
  close(): Promise<void>;
}

export interface SampleResult extends Result {
  sample: Sample;
}

export async function runSamples(run: Run): Promise<SampleResult[]> {
  const results = await run.target.run(run);
  return run.testCase.samples.map((sample, index) => {
    const result = results[index];
    if (result === undefined || Object.keys(result.outputs).length === 0) {
      throw new Error(`${run.target.name} gave no outputs for ${sample.folder}`);
    }
    return { sample, ...result };
  });
}

export function describeRun({ target, arithmetic, threads }: Omit<Run, 'testCase'>): string {
  return `${target.name} (${arithmetic}, ${String(threads)} thread${threads === 1 ? '' : 's'})`;
}

/** The skip reason of a target that only the full tests run, in a program that may be missing. */
export function skipUnlessFull(name: string, executable: string | undefined): string | undefined {
  if (process.env.TWINFER_FULL !== '1') return 'it runs in `npm run test:full`';
  return executable === undefined ? `${name} is not installed` : undefined;
}
