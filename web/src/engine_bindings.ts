import type { Bindings } from './bindings.ts';
import type { EngineSession } from './engine_session.ts';
import { codedError, invalidArgument, kindOf } from './errors.ts';
import { Lifetime } from './lifetime.ts';
import { readRunArguments, tensorAt } from './run_arguments.ts';
import type { Tensor } from './tensor.ts';
import { collectOutputs, copyIn, copyOut } from './transfer.ts';
import { checked, type WasmBindings } from './wasm_module.ts';

function nameOf(name: unknown): string {
  if (typeof name === 'string') return name;
  throw invalidArgument(`expected the name of an input or output, not ${kindOf(name)}`);
}

export class EngineBindings implements Bindings {
  private readonly session: EngineSession;
  private readonly lifetime: Lifetime<WasmBindings>;
  private readonly fedBackByInput = new Map<string, string>();

  constructor(session: EngineSession) {
    const bindings = checked(session.lifetime.get().createBindings());
    this.session = session;
    this.lifetime = new Lifetime(this, bindings, 'the bindings are released', session.lifetime);
  }

  async set(name: string, tensor: unknown): Promise<void> {
    const checkedTensor = tensorAt(`input "${nameOf(name)}"`, tensor);
    copyIn(this.idle(), [[name, checkedTensor]]);
  }

  async get(name: string): Promise<Tensor> {
    return copyOut(this.idle(), nameOf(name));
  }

  async feedBack(output: string, input: string): Promise<void> {
    checked(this.idle().feedBack(nameOf(output), nameOf(input)));
    this.fedBackByInput.set(input, output);
  }

  async run(feeds: unknown = {}, ...rest: unknown[]): Promise<Record<string, Tensor>> {
    const { outputNames, queue } = this.session;
    const { inputs, fetches, controls } = readRunArguments([feeds, ...rest], outputNames);
    const fedBack = new Set(this.fedBackByInput.values());
    const names = fetches ? [...fetches.keys()] : outputNames.filter((name) => !fedBack.has(name));
    const bindings = this.idle();
    this.lifetime.enter();
    try {
      copyIn(bindings, inputs);
      await queue.run(bindings, fetches ? names : [], controls);
      return collectOutputs(bindings, names, fetches);
    } finally {
      this.lifetime.leave();
    }
  }

  release(): Promise<void> {
    return this.lifetime.release();
  }

  private idle(): WasmBindings {
    const bindings = this.lifetime.get();
    if (!this.lifetime.isInUse) return bindings;
    throw codedError('busy', 'the bindings have a run outstanding; await it first');
  }
}
