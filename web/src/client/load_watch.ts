// A load's `signal` and `onProgress`.
import { cancellation } from '../core/errors.ts';
import type { Progress } from '../core/reports.ts';
import type { Call } from '../worker/link.ts';

export interface WatchOptions {
  /** How the error of an abort begins. */
  what?: string;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface LoadWatch extends Call {
  signal: AbortSignal | undefined;
  /** Also true once the load has failed, so that its other downloads stop. */
  isCancelled: () => boolean;
  report: (progress: Progress) => void;
}

/**
 * Settles as `load` does, but rejects at once on an abort or if `onProgress` throws. If `load` then
 * succeeds after all, `discard` gets its result.
 */
export function watched<Result>(
  { what = 'the load', signal, onProgress }: WatchOptions,
  load: (watch: LoadWatch) => Promise<Result>,
  discard?: (result: Result) => unknown,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    let hasEnded = false;
    const end = <Value>(settle: (value: Value) => void, value: Value) => {
      hasEnded = true;
      signal?.removeEventListener('abort', abort);
      settle(value);
    };
    const fail = (error: unknown) => {
      end(reject, error);
    };
    const abort = () => {
      fail(cancellation(what, signal));
    };
    const report = (progress: Progress) => {
      try {
        if (!hasEnded) onProgress?.(progress);
      } catch (error) {
        fail(error);
      }
    };
    if (signal?.aborted) return abort();
    signal?.addEventListener('abort', abort);
    load({ signal, isCancelled: () => hasEnded, report }).then((result) => {
      if (hasEnded) discard?.(result);
      else end(resolve, result);
    }, fail);
  });
}
