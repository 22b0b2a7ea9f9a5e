import type { Handle } from '../client/handle.ts';
import type { Lifetime } from '../client/lifetime.ts';
import { cancellation, withCode } from '../core/errors.ts';
import type { Tensor } from '../core/tensor.ts';
import { env } from '../env/env.ts';
import type { HeldTensors } from './held_tensors.ts';
import type { RunRequest } from './run_arguments.ts';
import { asFetched, bytesOfInputs, tensorsOfOutputs } from './tensor_bytes.ts';

/** Queues a run of a session or of bindings, which cannot be freed until it ends. */
export async function runOn(
  lifetime: Lifetime<Handle>,
  { inputs, fetches, controls }: RunRequest,
  held?: HeldTensors,
): Promise<Record<string, Tensor>> {
  const { id, link } = lifetime.enter();
  try {
    const run = held?.begin(inputs, link.isRemote);
    const request = {
      id,
      inputs: run?.inputs ?? bytesOfInputs(inputs, link.isRemote),
      holding: run?.holding,
      fetches: fetches && [...fetches.keys()],
      priority: controls.priority,
      // A message that is written as JSON cannot hold Infinity.
      maxQueued: Math.min(env.queue.maxQueued, Number.MAX_SAFE_INTEGER),
      stopping: link.isRemote ? undefined : controls.stopping,
    };
    let result;
    try {
      result = await link.call('run', request, controls);
    } catch (error) {
      if (run) held?.end(run);
      throw error;
    }
    if (!held || !run) return tensorsOfOutputs(result.outputs, fetches);
    return asFetched(held.end(run, result), fetches, held.outputNames);
  } catch (error) {
    const coded = withCode(error);
    throw coded.code === 'cancelled' ? cancellation('the run', controls.signal) : coded;
  } finally {
    lifetime.leave();
  }
}
