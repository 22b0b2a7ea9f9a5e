// Runs inside a Node process or a browser page, on the built package.
import { InferenceSession, type Tensor } from 'twinfer';
import { runTraced } from 'twinfer/experimental';

import type { PlainTensor } from '../../../../harness/npy.ts';
import type { PackageJob } from './package_job.ts';
import type { Result } from './target.ts';

function toPlain({ type, data, dims }: Tensor): PlainTensor {
  // A Float16Array, where there is one, cannot be sent to a runtime without it.
  const elements =
    type === 'float16' ? new Uint16Array(data.buffer, data.byteOffset, data.byteLength / 2) : data;
  return { type, data: elements, dims: [...dims] } as PlainTensor;
}

/** Runs every set of feeds in one session. */
export async function runJob(job: PackageJob): Promise<Result[]> {
  const session = await InferenceSession.create(job.model, {
    executionProviders: [
      ...(job.backend === 'reference' ? [job.backend] : []),
      job.engine === 'wasm' ? 'wasm' : 'cpu',
    ],
    reproducible: job.reproducible,
    half: job.arithmetic === 'half',
    seed: job.seed,
    intraOpNumThreads: job.threads,
  });
  try {
    const [got, wanted] = [session, job].map(
      (each) => `${each.engine}, ${each.arithmetic},  ${String(each.threads)} threads`,
    );
    if (got !== wanted) throw new Error(`the session has ${String(got)}, not ${String(wanted)}`);
    const results: Result[] = [];
    for (const feeds of job.feeds) {
      const { outputs, steps } = job.traced
        ? await runTraced(session, feeds)
        : { outputs: await session.run(feeds), steps: [] };
      const plain = Object.entries(outputs).map(([name, each]) => [name, toPlain(each)] as const);
      results.push({ outputs: Object.fromEntries(plain), steps });
    }
    return results;
  } finally {
    await session.release();
  }
}
