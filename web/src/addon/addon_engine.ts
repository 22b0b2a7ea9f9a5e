// The native engine, in Node. It loads and runs on threads of its own.
import { usableCores } from '#host';

import type { Progress } from '../core/reports.ts';
import type { Engine, EngineLoad, EngineRun, EngineStatus, RunResult } from '../engine/engine.ts';
import { checked } from '../engine/module.ts';
import { ModuleEngine } from '../engine/module_engine.ts';
import { checkPaths } from '../host/node_files.ts';
import type { Call } from '../worker/link.ts';
import {
  ADDON_TRANSFER,
  type AddonBindings,
  type AddonModule,
  type AddonSession,
  type WithFiles,
} from './addon_module.ts';
import { ThreadQueue } from './thread_queue.ts';

/** Waking a thread, and then the event loop, would add a tenth or more to a shorter run. */
const SHORT_RUN_MILLISECONDS = 1;

/** Where a session's runs go. */
interface Placement {
  /** Null if they all stay on the caller's thread. */
  threads: ThreadQueue | null;
  mostActive: number;
  mayStay: boolean;
  /** Runs with inputs of up to so many bytes have been short. */
  shortBytes: number;
  submitted: number;
}

async function withFiles<Result extends object>(
  use: WithFiles<Result>,
  { files, settings }: Pick<EngineLoad, 'files' | 'settings'>,
  { report, isCancelled }: Call,
): Promise<Result> {
  await checkPaths([files.model, ...files.external]);
  const outcome = await use(files, settings, (loaded, total) => {
    report?.({ stage: 'load', loaded, total } satisfies Progress as never);
    return isCancelled?.() ?? false;
  });
  return checked(outcome);
}

export class AddonEngine extends ModuleEngine<AddonBindings, AddonSession> implements Engine {
  private readonly addon: AddonModule;
  private readonly threadQueues = new Map<string, ThreadQueue>();
  private readonly placements = new WeakMap<AddonSession, Placement>();

  constructor(addon: AddonModule) {
    super(ADDON_TRANSFER);
    this.addon = addon;
  }

  async startThreads(count: number): Promise<number> {
    return count;
  }

  async stopThreads(): Promise<void> {}

  status(): EngineStatus {
    const onThreads = Array.from(this.threadQueues.values(), (queue) => ({
      sessions: 0,
      ...queue.counters(),
    }));
    return { counters: [...this.counters(), ...onThreads], memoryBytes: 0 };
  }

  check(request: Pick<EngineLoad, 'files' | 'settings'>) {
    return withFiles(this.addon.check, request, {});
  }

  async load(request: EngineLoad, call: Call) {
    const { id, settings, worker } = request;
    const session = await withFiles(this.addon.load, request, call);
    const description = this.add(id, session, settings.backend);
    const threads = this.threadQueues.get(settings.backend) ?? new ThreadQueue();
    this.threadQueues.set(settings.backend, threads);
    const isOffLoop = worker ?? this.sessionOf(id).kind !== 'stateful';
    this.placements.set(session, {
      threads: isOffLoop ? threads : null,
      mostActive: Math.max(Math.floor(usableCores() / settings.threads), 1),
      mayStay: worker === undefined,
      shortBytes: -1,
      submitted: 0,
    });
    return { ...description, isOffLoop };
  }

  override async run(request: EngineRun, call: Call): Promise<RunResult> {
    const { module, queue } = this.sessionOf(request.id);
    const placement = this.placements.get(module) as Placement;
    const { threads } = placement;
    if (!threads) return super.run(request, call);

    const bytes = request.inputs.reduce((sum, input) => sum + input.bytes.length, 0);
    const job = this.jobFor(request, call);
    const learn = (milliseconds: number) => {
      if (milliseconds >= SHORT_RUN_MILLISECONDS) placement.shortBytes = -1;
      else placement.shortBytes = Math.max(placement.shortBytes, bytes);
    };
    if (placement.mayStay && placement.submitted === 0 && bytes <= placement.shortBytes) {
      const result = await queue.run(this.admit(job, queue, request), request);
      learn(job.millisecondsWorked);
      return result;
    }

    threads.setMostActive(module, placement.mostActive);
    this.admit(job, threads, request);
    placement.submitted++;
    try {
      const { result, milliseconds } = await threads.run(job, request);
      learn(milliseconds);
      return result;
    } finally {
      placement.submitted--;
    }
  }
}
