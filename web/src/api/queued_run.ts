import type { Handle } from '../client/handle.ts';
import type { Lifetime } from '../client/lifetime.ts';
import { cancellation, withCode } from '../core/errors.ts';
import type { Tensor } from '../core/tensor.ts';
import { env } from '../env/env.ts';
import type { RunRequest } from './run_arguments.ts';
import { bytesOfInputs, tensorsOfOutputs } from './tensor_bytes.ts';

/** Queues a run of a session or of bindings, which cannot be freed until it ends. */
export async function runOn(
  lifetime: Lifetime<Handle>,
  { inputs, fetches, controls }: RunRequest,
): Promise<Record<string, Tensor>> {
  const { id, link } = lifetime.enter();
  try {
    const request = {
      id,
      inputs: bytesOfInputs(inputs, link.isRemote),
      fetches: fetches && [...fetches.keys()],
      priority: controls.priority,
      // A message that is written as JSON cannot hold Infinity.
      maxQueued: Math.min(env.queue.maxQueued, Number.MAX_SAFE_INTEGER),
      stopping: link.isRemote ? undefined : controls.stopping,
    };
    return tensorsOfOutputs(await link.call('run', request, controls), fetches);
  } catch (error) {
    const coded = withCode(error);
    throw coded.code === 'cancelled' ? cancellation('the run', controls.signal) : coded;
  } finally {
    lifetime.leave();
  }
}
