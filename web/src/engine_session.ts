// A model inside a wasm module.
import type { LoadRequest } from './create_arguments.ts';
import { Lifetime } from './lifetime.ts';
import { withFiles } from './model_files.ts';
import type { MemoryUse, NodeAssignment, UnsupportedNode } from './reports.ts';
import { readRunArguments } from './run_arguments.ts';
import type { RunQueue } from './run_queue.ts';
import type { Tensor } from './tensor.ts';
import type { TracedRun } from './trace.ts';
import { collectOutputs, copyIn } from './transfer.ts';
import {
  checked,
  type SessionDescription,
  type WasmFiles,
  type WasmSession,
} from './wasm_module.ts';
import { openQueue } from './wasm_runtime.ts';

function withEngine<Result>(
  request: LoadRequest,
  use: (queue: RunQueue, files: WasmFiles) => Result,
): Promise<Result> {
  // The module compiles while the model downloads. If it fails, the await below says so.
  const starting = openQueue(request.settings.reproducible, request.backend);
  starting.catch(() => undefined);
  return withFiles(request, async (files) => use(await starting, files));
}

export function checkModel(request: LoadRequest): Promise<UnsupportedNode[]> {
  return withEngine(request, (queue, files) => checked(queue.wasm.check(files)));
}

export class EngineSession {
  readonly queue: RunQueue;
  readonly lifetime: Lifetime<WasmSession>;
  readonly description: SessionDescription;
  readonly outputNames: readonly string[];

  private constructor(queue: RunQueue, session: WasmSession) {
    this.queue = queue;
    this.lifetime = new Lifetime(this, session, 'the session is released');
    this.description = checked(session.describe());
    this.outputNames = [...new Set(this.description.outputs.map(({ name }) => name))];
  }

  static load(request: LoadRequest): Promise<EngineSession> {
    return withEngine(request, (queue, files) => {
      const session = new EngineSession(queue, checked(queue.wasm.load(files, request.settings)));
      if (request.enableProfiling) session.startTrace();
      return session;
    });
  }

  async run(args: unknown[]): Promise<Record<string, Tensor>> {
    const { inputs, fetches, controls } = readRunArguments(args, this.outputNames);
    const names = fetches ? [...fetches.keys()] : this.outputNames;
    const bindings = checked(this.lifetime.get().createBindings());
    this.lifetime.enter();
    try {
      copyIn(bindings, inputs);
      // To the engine no names means all, and each name would have to be encoded.
      await this.queue.run(bindings, fetches ? names : [], controls);
      return collectOutputs(bindings, names, fetches);
    } finally {
      bindings.delete();
      this.lifetime.leave();
    }
  }

  async runTraced(args: unknown[]): Promise<TracedRun> {
    const { inputs, fetches } = readRunArguments(args, this.outputNames);
    const names = fetches ? [...fetches.keys()] : this.outputNames;
    const bindings = checked(this.lifetime.get().createBindings());
    try {
      copyIn(bindings, inputs);
      const steps = checked(bindings.runTraced(names));
      return { outputs: collectOutputs(bindings, names, fetches), steps };
    } finally {
      bindings.delete();
    }
  }

  memory(): MemoryUse {
    return this.lifetime.get().memory();
  }

  assignments(): NodeAssignment[] {
    return checked(this.lifetime.get().assignments());
  }

  startTrace(): void {
    checked(this.lifetime.get().startTrace());
  }

  endTrace(): string {
    return checked(this.lifetime.get().endTrace()).json;
  }

  release(): Promise<void> {
    return this.lifetime.release();
  }
}
