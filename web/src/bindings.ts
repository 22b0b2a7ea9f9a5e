import type { ASYNC_DISPOSE, DISPOSE } from './disposal.ts';
import type { AfterFeeds, InferenceSession } from './inference_session.ts';
import type { Tensor, TensorLike } from './tensor.ts';

/**
 * One session's inputs and outputs, kept inside the engine from run to run. While a run is
 * outstanding, every call but `release` fails with 'busy'.
 */
export interface Bindings {
  /** Copies a tensor to an input, or to an initializer that the model lists as an input. */
  set(name: string, tensor: TensorLike): Promise<void>;
  /** A copy of an output of the last run, or of an input. */
  get(name: string): Promise<Tensor>;
  /** After each run that succeeds, the output becomes the input, without a copy. */
  feedBack(output: string, input: string): Promise<void>;
  /** Sets the feeds, and runs. Without `fetches`, it gives the outputs that are not fed back. */
  run(
    feeds?: InferenceSession.FeedsType,
    ...rest: AfterFeeds
  ): Promise<InferenceSession.ReturnType>;
  /** Waits for an outstanding run, and frees the tensors. */
  release(): Promise<void>;
  [DISPOSE](): void;
  [ASYNC_DISPOSE](): Promise<void>;
}
