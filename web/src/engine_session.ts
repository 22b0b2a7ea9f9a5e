// The caller's side of a model that an engine has loaded.
import type { Link } from './channel.ts';
import type { LoadRequest } from './create_arguments.ts';
import type { Engine } from './engine.ts';
import { env } from './env.ts';
import { cancellation, withCode } from './errors.ts';
import { Lifetime } from './lifetime.ts';
import { watched, type LoadWatch } from './load_watch.ts';
import { fetchFiles } from './model_fetch.ts';
import type { ModelFiles } from './model_files.ts';
import { bytesOfInputs, tensorsOfOutputs } from './named_bytes.ts';
import type { MemoryUse, NodeAssignment, UnsupportedNode } from './reports.ts';
import { readRunArguments, type RunRequest } from './run_arguments.ts';
import { SharedEngine } from './shared_engine.ts';
import type { Tensor } from './tensor.ts';
import type { TracedRun } from './trace.ts';
import type { SessionDescription } from './wasm_module.ts';

/** Something in an engine: a session, or bindings. */
export interface Handle {
  id: number;
  link: Link<Engine>;
  delete(): Promise<void>;
}

let lastId = 0;

export function createHandle(link: Link<Engine>, afterDeletion?: () => Promise<void>): Handle {
  const id = ++lastId;
  return {
    id,
    link,
    async delete() {
      // If the engine has failed there is nothing left to free.
      await link.call('delete', id).catch(() => undefined);
      await afterDeletion?.();
    },
  };
}

/** Queues a run of a session or of bindings, which lasts as a use of their lifetime. */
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

export function checkModel(request: LoadRequest): Promise<UnsupportedNode[]> {
  return watched(request, async (watch) => {
    const engine = SharedEngine.enter(request.placement, false);
    try {
      const fetching = fetchFiles(request, request.placement.inWorker, watch);
      const [files, { link }] = await Promise.all([fetching, engine.starting]);
      return await link.call('check', { files, settings: { ...request.settings, threads: 1 } });
    } finally {
      void engine.leave();
    }
  });
}

/** The threads that the session gets. */
async function startThreads(engine: SharedEngine, { placement }: LoadRequest): Promise<number> {
  const { link, hasThreads } = await engine.starting;
  if (!hasThreads) return 1;
  const starting = link.call('startThreads', placement.threads);
  if (placement.isCountChosen) return starting;
  starting.catch(() => undefined);
  return placement.threads;
}

export class EngineSession {
  readonly lifetime: Lifetime<Handle>;
  readonly description: SessionDescription & { threads: number };
  readonly outputNames: readonly string[];
  readonly isRemote: boolean;

  private constructor(handle: Handle, description: EngineSession['description']) {
    this.lifetime = new Lifetime(this, handle, 'the session is released');
    this.description = description;
    this.outputNames = description.outputs.map(({ name }) => name);
    this.isRemote = handle.link.isRemote;
  }

  static load(request: LoadRequest): Promise<EngineSession> {
    const load = (watch: LoadWatch) => EngineSession.loadWatched(request, watch);
    return watched(request, load, (session) => session.release());
  }

  /** `fetched` are the files that a worker has handed back. */
  private static async loadWatched(
    request: LoadRequest,
    watch: LoadWatch,
    fetched?: ModelFiles,
  ): Promise<EngineSession> {
    const { placement, settings } = request;
    const engine = SharedEngine.enter(placement, settings.reproducible);
    let handle: Handle | undefined;
    try {
      // The model downloads while the module compiles and the workers start.
      const [files, { link }, threads] = await Promise.all([
        fetched ?? fetchFiles(request, placement.inWorker, watch),
        engine.starting,
        startThreads(engine, request),
      ]);
      handle = createHandle(link, engine.leave.bind(engine));
      const mayDecline = link.isRemote && !placement.isWorkerChosen;
      const load = { id: handle.id, files, settings: { ...settings, threads }, mayDecline };
      const { description, declined } = await link.call('load', load, fetched ? {} : watch);
      if (!declined) {
        if (request.enableProfiling) await link.call('startTrace', handle.id);
        return new EngineSession(handle, { ...description, threads });
      }
      fetched = declined;
    } catch (error) {
      void (handle?.delete() ?? engine.leave());
      throw error;
    }
    // Only a loaded model shows its kind, and only a worker can load a large one without a stall.
    void handle.delete();
    const inPlace = { ...request, placement: { ...placement, inWorker: false } };
    return EngineSession.loadWatched(inPlace, watch, fetched);
  }

  async run(args: unknown[]): Promise<Record<string, Tensor>> {
    return runOn(this.lifetime, readRunArguments(args, this.outputNames));
  }

  async runTraced(args: unknown[]): Promise<TracedRun> {
    const { inputs, fetches } = readRunArguments(args, this.outputNames);
    const { id, link } = this.lifetime.get();
    const { outputs, steps } = await link.call('runTraced', {
      id,
      inputs: bytesOfInputs(inputs, link.isRemote),
      fetches: fetches && [...fetches.keys()],
    });
    return { outputs: tensorsOfOutputs(outputs, fetches), steps };
  }

  memory(): Promise<MemoryUse> {
    return this.ask('memoryUse');
  }

  assignments(): Promise<NodeAssignment[]> {
    return this.ask('assignments');
  }

  startTrace(): void {
    // Only a full memory can refuse this, and then the next run says so.
    this.ask('startTrace').catch(() => undefined);
  }

  endTrace(): Promise<string> {
    return this.ask('endTrace');
  }

  release(): Promise<void> {
    return this.lifetime.release();
  }

  private ask<Name extends 'memoryUse' | 'assignments' | 'startTrace' | 'endTrace'>(method: Name) {
    const { id, link } = this.lifetime.get();
    return link.call(method, id as never);
  }
}
