// The entry "twinfer/experimental". It may change in any release.
import type { InferenceSession } from './api/inference_session.ts';
import { INSTRUCTION_SET, RUN_TRACED, type TracedRun } from './core/trace.ts';

export { loadMedia } from './media/load_media.ts';
export type * from './media/types.ts';
export { memoryPlan, outline } from './quantizer/inspect.ts';
export type { MemoryPlan, ModelOutline } from './quantizer/types.ts';
export type { TracedRun, TracedStep } from './core/trace.ts';

/** Does what `session.run` does, with the same bits, and reports each step. */
export function runTraced(
  session: InferenceSession,
  feeds: InferenceSession.FeedsType,
  fetches?: InferenceSession.FetchesType,
): Promise<TracedRun> {
  return session[RUN_TRACED](feeds, fetches);
}

/** Which kernels a session runs, such as 'simd128', 'relaxed-dot' or, in the addon, 'avx2'. */
export function instructionSetOf(session: InferenceSession): string {
  return session[INSTRUCTION_SET];
}
