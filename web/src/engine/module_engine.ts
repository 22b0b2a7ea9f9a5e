// An engine's sessions and bindings, and their runs on the thread that holds it.
import type { Call } from '../worker/link.ts';
import type {
  EngineRun,
  RunResult,
  SessionAnswers,
  SessionDescription,
  SessionQuestion,
} from './engine.ts';
import { kindOfModel, type ModelKind } from './model_kind.ts';
import { checked, type ModuleBindings, type ModuleSession, type Transfer } from './module.ts';
import { withOwnBytes, type NamedBytes } from './named_bytes.ts';
import { firstSliceOf, RunJob } from './run_job.ts';
import { RunQueue } from './run_queue.ts';

export interface LoadedSession<Session> {
  module: Session;
  queue: RunQueue;
  kind: ModelKind;
  outputNames: string[];
  names: string[];
}

interface LoadedBindings<Session, Bindings> {
  module: Bindings;
  session: LoadedSession<Session>;
  fedBackByInput: Map<string, string>;
}

export class ModuleEngine<
  Bindings extends ModuleBindings,
  Session extends ModuleSession<Bindings>,
> {
  private readonly transfer: Transfer<Bindings>;
  private readonly queues = new Map<string, RunQueue>();
  private readonly sessions = new Map<number, LoadedSession<Session>>();
  private readonly bindings = new Map<number, LoadedBindings<Session, Bindings>>();

  constructor(transfer: Transfer<Bindings>) {
    this.transfer = transfer;
  }

  async delete(id: number): Promise<void> {
    const loaded = this.sessions.get(id) ?? this.bindings.get(id);
    this.sessions.delete(id);
    this.bindings.delete(id);
    await loaded?.module.delete();
  }

  run(request: EngineRun, call: Call): Promise<RunResult> {
    const { queue } = this.sessionOf(request.id);
    const job = this.jobFor(request, call);
    return queue.run(this.admit(job, queue, request), request);
  }

  runTraced({ id, inputs, fetches }: Pick<EngineRun, 'id' | 'inputs' | 'fetches'>) {
    const session = this.sessionOf(id);
    const names = fetches ?? session.outputNames;
    const bindings = checked(session.module.createBindings());
    try {
      this.transfer.copyIn(bindings, inputs);
      const steps = checked(bindings.runTraced(names));
      return { outputs: names.map((name) => this.transfer.copyOut(bindings, name)), steps };
    } finally {
      bindings.delete();
    }
  }

  ask({ id, question }: { id: number; question: SessionQuestion }) {
    return checked<SessionAnswers[SessionQuestion]>(this.sessionOf(id).module[question]());
  }

  createBindings({ id, sessionId }: { id: number; sessionId: number }): void {
    const session = this.sessionOf(sessionId);
    const module = checked(session.module.createBindings());
    this.bindings.set(id, { module, session, fedBackByInput: new Map() });
  }

  set({ id, inputs }: { id: number; inputs: NamedBytes[] }): void {
    this.transfer.copyIn(this.bindingsOf(id).module, inputs);
  }

  get({ id, name }: { id: number; name: string }): NamedBytes {
    return this.transfer.copyOut(this.bindingsOf(id).module, name);
  }

  feedBack({ id, output, input }: { id: number; output: string; input: string }): void {
    checked(this.bindingsOf(id).module.feedBack(output, input));
    this.bindingsOf(id).fedBackByInput.set(input, output);
  }

  protected add(id: number, module: Session, backend: string): SessionDescription {
    const queue = this.queues.get(backend) ?? new RunQueue();
    this.queues.set(backend, queue);
    const session: LoadedSession<Session> = {
      module,
      queue,
      kind: 'large',
      outputNames: [],
      names: [],
    };
    this.sessions.set(id, session);
    const description = checked(module.describe());
    session.kind = kindOfModel(description, module.memory().weightBytes);
    session.outputNames = [...new Set(description.outputs.map(({ name }) => name))];
    session.names = description.names;
    return description;
  }

  protected counters() {
    return Array.from(this.queues.values(), (queue) => ({
      sessions: [...this.sessions.values()].filter((session) => session.queue === queue).length,
      ...queue.counters(),
    }));
  }

  /** The session of that number, or of the bindings that have it. */
  protected sessionOf(id: number): LoadedSession<Session> {
    return this.sessions.get(id) ?? this.bindingsOf(id).session;
  }

  protected jobFor({ id, inputs, fetches, stopping, holding }: EngineRun, { isCancelled }: Call) {
    const kept = this.bindings.get(id);
    const { module, kind, outputNames, names } = this.sessionOf(id);
    if (holding?.dropped.length) module.drop(holding.dropped);
    const fedBack = [...(kept?.fedBackByInput.values() ?? [])];
    return new RunJob(this.transfer, {
      session: module,
      kept: kept?.module,
      fetches,
      outputNames: fetches ?? outputNames.filter((name) => !fedBack.includes(name)),
      holding,
      names,
      firstSlice: firstSliceOf(kind, stopping, inputs),
      isCancelled,
    });
  }

  /** Gives the job its inputs, or throws if the queue has no room for it. */
  protected admit(
    job: RunJob<Bindings>,
    queue: Pick<RunQueue, 'admit' | 'outstanding'>,
    request: EngineRun,
  ): RunJob<Bindings> {
    const { inputs, stopping } = request;
    try {
      // A run that waits keeps its inputs outside wasm memory, which the one under way may need.
      if (job.isBound || queue.outstanding === 0) job.bind(inputs);
      queue.admit(job.isCancelled, request);
      if (!job.isBound) job.bindLater(stopping ? inputs.map(withOwnBytes) : inputs);
    } catch (error) {
      job.end();
      throw error;
    }
    return job;
  }

  private bindingsOf(id: number): LoadedBindings<Session, Bindings> {
    return this.bindings.get(id) as LoadedBindings<Session, Bindings>;
  }
}
