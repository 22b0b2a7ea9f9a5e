// The engine in WebAssembly: one instance of the module, on the caller's thread or in a worker.
import glue from '#glue';

import { withCode } from '../core/errors.ts';
import type {
  Declined,
  Engine,
  EngineLoad,
  EngineRun,
  EngineStatus,
  SessionAnswers,
  SessionDescription,
  SessionQuestion,
} from '../engine/engine.ts';
import { withOwnBytes, type NamedBytes } from '../engine/named_bytes.ts';
import type { Call } from '../worker/link.ts';
import { checkKnownAnswer } from './known_answer.ts';
import { kindOfModel, type ModelKind } from './model_kind.ts';
import { withFiles } from './open_files.ts';
import { firstSliceOf, RunJob } from './run_job.ts';
import { RunQueue } from './run_queue.ts';
import { Helpers } from './threads.ts';
import { copyIn, copyOut } from './transfer.ts';
import { instantiate } from './wasm_instance.ts';
import { checked, type WasmBindings, type WasmRuntime, type WasmSession } from './wasm_module.ts';

interface LoadedSession {
  wasm: WasmSession;
  queue: RunQueue;
  kind: ModelKind;
  outputNames: string[];
}

interface LoadedBindings {
  wasm: WasmBindings;
  session: LoadedSession;
  fedBackByInput: Map<string, string>;
}

export class WasmEngine implements Engine {
  private runtime!: WasmRuntime;
  private memory!: WebAssembly.Memory;
  private helpers: Helpers | undefined;
  private readonly queues = new Map<string, RunQueue>();
  private readonly sessions = new Map<number, LoadedSession>();
  private readonly bindings = new Map<number, LoadedBindings>();

  /** Comes first, and may be tried again. A module with shared memory has a script for helpers. */
  async start({
    module,
    script,
    reproducible,
  }: {
    module: WebAssembly.Module;
    script: string | undefined;
    reproducible: boolean;
  }) {
    const wasm = await instantiate(glue, module);
    this.runtime = checked(wasm.exports.createRuntime());
    this.memory = wasm.memory;
    this.helpers = script === undefined ? undefined : new Helpers(wasm, script);
    checkKnownAnswer(this.runtime, reproducible);
  }

  async startThreads(count: number): Promise<number> {
    return 1 + ((await this.helpers?.growTo(count - 1)) ?? 0);
  }

  async stopThreads(): Promise<void> {
    await this.helpers?.stop();
  }

  status(): EngineStatus {
    const counters = Array.from(this.queues.values(), (queue) => ({
      sessions: [...this.sessions.values()].filter((session) => session.queue === queue).length,
      ...queue.counters(),
    }));
    return { counters, memoryBytes: this.memory.buffer.byteLength };
  }

  check({ files, settings, isLite }: Pick<EngineLoad, 'files' | 'settings' | 'isLite'>) {
    const nodes = withFiles(files, {}, (opened) => checked(this.runtime.check(opened, settings)));
    return isLite && nodes.length > 0 ? ({ files, needs: 'whole module' } as const) : nodes;
  }

  load(
    { id, files, settings, mayDecline, isLite }: EngineLoad,
    call: Call,
  ): SessionDescription | Declined {
    let wasm;
    try {
      wasm = withFiles(files, call, (opened) => checked(this.runtime.load(opened, settings)));
    } catch (error) {
      if (isLite && withCode(error).code === 'unsupported') return { files, needs: 'whole module' };
      throw error;
    }
    const queue = this.queues.get(settings.backend) ?? new RunQueue();
    this.queues.set(settings.backend, queue);
    const session: LoadedSession = { wasm, queue, kind: 'large', outputNames: [] };
    this.sessions.set(id, session);
    const description = checked(wasm.describe());
    session.kind = kindOfModel(description, wasm.memory().weightBytes);
    session.outputNames = [...new Set(description.outputs.map(({ name }) => name))];
    return mayDecline && session.kind !== 'large' ? { files, needs: 'caller' } : description;
  }

  delete(id: number): void {
    (this.sessions.get(id) ?? this.bindings.get(id))?.wasm.delete();
    this.sessions.delete(id);
    this.bindings.delete(id);
  }

  run(request: EngineRun, { isCancelled }: Call): Promise<NamedBytes[]> {
    const { id, inputs, fetches, stopping } = request;
    const kept = this.bindings.get(id);
    const { wasm, queue, kind, outputNames } = kept?.session ?? this.session(id);
    const fedBack = [...(kept?.fedBackByInput.values() ?? [])];
    const names = fetches ?? outputNames.filter((name) => !fedBack.includes(name));
    const job = new RunJob(wasm, kept?.wasm, fetches, names);
    job.isCancelled = isCancelled;
    if (stopping) job.firstSlice = firstSliceOf(kind, stopping, inputs);
    try {
      // A run that waits keeps its inputs outside wasm memory, which the one under way may need.
      if (kept || queue.outstanding === 0) job.bind(inputs);
      queue.admit(isCancelled, request);
      if (!job.isBound) job.inputs = stopping ? inputs.map(withOwnBytes) : inputs;
    } catch (error) {
      job.end();
      throw error;
    }
    return queue.run(job, request);
  }

  runTraced({ id, inputs, fetches }: Pick<EngineRun, 'id' | 'inputs' | 'fetches'>) {
    const session = this.session(id);
    const names = fetches ?? session.outputNames;
    const bindings = checked(session.wasm.createBindings());
    try {
      copyIn(bindings, inputs);
      const steps = checked(bindings.runTraced(names));
      return { outputs: names.map((name) => copyOut(bindings, name)), steps };
    } finally {
      bindings.delete();
    }
  }

  ask({ id, question }: { id: number; question: SessionQuestion }) {
    return checked<SessionAnswers[SessionQuestion]>(this.session(id).wasm[question]());
  }

  createBindings({ id, sessionId }: { id: number; sessionId: number }): void {
    const session = this.session(sessionId);
    const wasm = checked(session.wasm.createBindings());
    this.bindings.set(id, { wasm, session, fedBackByInput: new Map() });
  }

  set({ id, inputs }: { id: number; inputs: NamedBytes[] }): void {
    copyIn(this.bindingsOf(id).wasm, inputs);
  }

  get({ id, name }: { id: number; name: string }): NamedBytes {
    return copyOut(this.bindingsOf(id).wasm, name);
  }

  feedBack({ id, output, input }: { id: number; output: string; input: string }): void {
    checked(this.bindingsOf(id).wasm.feedBack(output, input));
    this.bindingsOf(id).fedBackByInput.set(input, output);
  }

  private session(id: number): LoadedSession {
    return this.sessions.get(id) as LoadedSession;
  }

  private bindingsOf(id: number): LoadedBindings {
    return this.bindings.get(id) as LoadedBindings;
  }
}
