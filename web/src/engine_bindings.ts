// The caller's side of bindings that an engine keeps.
import type { Bindings } from './bindings.ts';
import { ASYNC_DISPOSE, DISPOSE } from './disposal.ts';
import { createHandle, runOn, type EngineSession, type Handle } from './engine_session.ts';
import { codedError, invalidArgument, kindOf } from './errors.ts';
import { Lifetime } from './lifetime.ts';
import { bytesOfInputs, tensorOf } from './named_bytes.ts';
import { readRunArguments, tensorAt } from './run_arguments.ts';
import type { Tensor } from './tensor.ts';

function nameOf(name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalidArgument(`expected the name of an input or output, not ${kindOf(name)}`);
}

export class EngineBindings implements Bindings {
  private readonly session: EngineSession;
  private readonly lifetime: Lifetime<Handle>;

  private constructor(session: EngineSession, handle: Handle) {
    this.session = session;
    this.lifetime = new Lifetime(this, handle, 'the bindings are released', session.lifetime);
  }

  static async create(session: EngineSession): Promise<EngineBindings> {
    const { id: sessionId, link } = session.lifetime.get();
    const handle = createHandle(link);
    // Made first, so that a release of the session meanwhile takes them with it.
    const bindings = new EngineBindings(session, handle);
    await link.call('createBindings', { id: handle.id, sessionId });
    return bindings;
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
    const request = readRunArguments([feeds, ...rest], this.session.outputNames);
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
