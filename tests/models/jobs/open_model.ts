import { InferenceSession, type Tensor } from 'twinfer';
import { onTestFinished } from 'vitest';

import type { Tensors } from '../../../harness/case_folder.ts';

export interface OpenModel {
  inputNames: readonly string[];
  run(feeds: Tensors, fetches?: string[]): Promise<Tensors>;
}

/** A session of the npm package that lasts until the test ends. Its noise is the same each time. */
export async function openModel(file: string): Promise<OpenModel> {
  const session = await InferenceSession.create(file, { seed: 0 });
  onTestFinished(() => session.release());
  return {
    inputNames: session.inputNames,
    run: async (feeds, fetches = [...session.outputNames]) =>
      (await session.run(feeds as Record<string, Tensor>, fetches)) as Tensors,
  };
}
