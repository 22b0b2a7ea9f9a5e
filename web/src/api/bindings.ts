import { createHandle, type Handle } from '../client/handle.ts';
import { Lifetime } from '../client/lifetime.ts';
import { ASYNC_DISPOSE, DISPOSE } from '../core/disposal.ts';
import { codedError, invalidArgument, kindOf } from '../core/errors.ts';
import type { Tensor, TensorLike } from '../core/tensor.ts';
import { runOn } from './queued_run.ts';
import {
  readRunArguments,
  tensorAt,
  type AfterFeeds,
  type Feeds,
  type Outputs,
} from './run_arguments.ts';
import { bytesOfInputs, tensorOf } from './tensor_bytes.ts';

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
  run(feeds?: Feeds, ...rest: AfterFeeds): Promise<Outputs>;
  /** Waits for an outstanding run, and frees the tensors. */
  release(): Promise<void>;
  [DISPOSE](): void;
  [ASYNC_DISPOSE](): Promise<void>;
}

function nameOf(name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalidArgument(`expected the name of an input or output, not ${kindOf(name)}`);
}

class SessionBindings implements Bindings {
  /** Keeps the session from being collected, and so released, while these are in use. */
  readonly session: object;
  private readonly lifetime: Lifetime<Handle>;
  private readonly outputNames: readonly string[];

  constructor(
    session: object,
    parent: Lifetime<Handle>,
    handle: Handle,
    outputNames: readonly string[],
  ) {
    this.session = session;
    this.lifetime = new Lifetime(this, handle, 'the bindings are released', parent);
    this.outputNames = outputNames;
  }

  async set(name: string, tensor: unknown): Promise<void> {
    const given = tensorAt(`input "${nameOf(name)}"`, tensor);
    const { id, link } = this.idle();
    await link.call('set', { id, inputs: bytesOfInputs([[name, given]], link.isRemote) });
  }

  async get(name: string): Promise<Tensor> {
    const { id, link } = this.idle();
    return tensorOf(await link.call('get', { id, name: nameOf(name) }));
  }

  async feedBack(output: string, input: string): Promise<void> {
    const { id, link } = this.idle();
    await link.call('feedBack', { id, output: nameOf(output), input: nameOf(input) });
  }

  async run(feeds: unknown = {}, ...rest: unknown[]): Promise<Record<string, Tensor>> {
    const request = readRunArguments([feeds, ...rest], this.outputNames);
    this.idle();
    return runOn(this.lifetime, request);
  }

  release(): Promise<void> {
    return this.lifetime.release();
  }

  [DISPOSE](): void {
    void this.release();
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.release();
  }

  private idle(): Handle {
    const handle = this.lifetime.get();
    if (!this.lifetime.isInUse) return handle;
    throw codedError('busy', 'the bindings have a run outstanding; await it first');
  }
}

/** @internal */
export async function createBindings(
  session: object,
  lifetime: Lifetime<Handle>,
  outputNames: readonly string[],
): Promise<Bindings> {
  const { id: sessionId, link } = lifetime.get();
  const handle = createHandle(link);
  // Made first, so that a release of the session meanwhile takes them with it.
  const bindings = new SessionBindings(session, lifetime, handle, outputNames);
  await link.call('createBindings', { id: handle.id, sessionId });
  return bindings;
}
