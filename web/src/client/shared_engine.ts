// An engine and its users. Wasm memory cannot shrink, so the engine closes after the last of them.
import { hasLiteModules, inNextTask, later } from '#host';

import type { QueueCounters } from '../core/reports.ts';
import { startCounting, stopCounting, type Counted } from '../env/run_counters.ts';
import { canFuse, startEngine, type EngineKind, type StartedEngine } from './engine_start.ts';

/** Where a session runs, and on how many threads. */
export interface EngineChoice {
  /** Node's addon, rather than wasm. */
  isNative: boolean;
  inWorker: boolean;
  /** If not, a model whose runs should settle at once leaves the worker after it has loaded. */
  isWorkerChosen: boolean;
  threads: number;
  /** Whether the caller chose that number. Then loading waits until they are all up. */
  isCountChosen: boolean;
  precompiled: WebAssembly.Module | undefined;
  /** A lite module has been found to lack something. */
  needsWhole?: true;
}

// A small engine lingers, so that a program which loads one model after another starts it once.
const MOST_LINGERING_BYTES = 32 * 1024 * 1024;
const LINGER_MILLISECONDS = 1000;
/** Enough to make V8 collect garbage. */
const PRESSURE_BYTES = 256 * 1024 * 1024;

const NATIVE: EngineKind = {
  isNative: true,
  precompiled: undefined,
  kernels: 'plain',
  isLite: false,
  hasThreads: true,
  inWorker: false,
};

const engines = new Set<SharedEngine>();
/** Once the whole module has been downloaded, a lite one saves nothing. */
let hasWhole = false;

/**
 * An engine on this thread is freed by the garbage collector, which does not count shared memory,
 * and has no reason to run in a program at rest. This buffer is never touched, so it costs nothing.
 */
function promptCollection(): void {
  try {
    new ArrayBuffer(PRESSURE_BYTES);
  } catch {
    // Failing to allocate it has caused a collection too.
  }
}

function wasmKind(choice: EngineChoice, reproducible: boolean): EngineKind {
  const { precompiled, threads, inWorker, needsWhole } = choice;
  const kernels = precompiled || !canFuse() ? 'plain' : reproducible ? 'unfused' : 'fused';
  hasWhole ||= needsWhole === true;
  const isLite = !precompiled && !hasWhole && hasLiteModules();
  return { isNative: false, precompiled, kernels, isLite, hasThreads: threads > 1, inWorker };
}

export class SharedEngine implements Counted {
  counters: QueueCounters[] = [];
  readonly starting: Promise<StartedEngine>;
  readonly kind: EngineKind;
  private started: StartedEngine | undefined;
  private memoryBytes = 0;
  private users = 0;
  private entries = 0;

  private constructor(kind: EngineKind) {
    this.kind = kind;
    this.starting = startEngine(kind).then((started) => (this.started = started));
    this.starting.catch(() => this.close());
    engines.add(this);
    startCounting(this);
  }

  /** Finds or starts an engine, which stays open until `leave`. */
  static enter(choice: EngineChoice, reproducible: boolean): SharedEngine {
    const kind = choice.isNative ? NATIVE : wasmKind(choice, reproducible);
    const engine = [...engines].find((open) => open.suits(kind)) ?? new SharedEngine(kind);
    engine.users++;
    engine.entries++;
    return engine;
  }

  async leave(): Promise<void> {
    if (--this.users > 0) return;
    const { entries } = this;
    const closeIfUnused = () => (this.entries === entries ? this.close() : undefined);
    await this.starting.catch(() => undefined);
    await this.refresh();
    if (this.memoryBytes > MOST_LINGERING_BYTES) await closeIfUnused();
    else later(() => void closeIfUnused(), LINGER_MILLISECONDS);
  }

  async refresh(): Promise<void> {
    const status = await this.started?.link.call('status', undefined).catch(() => undefined);
    this.counters = status?.counters ?? this.counters;
    this.memoryBytes = status?.memoryBytes ?? this.memoryBytes;
  }

  private suits(kind: EngineKind): boolean {
    const keys = Object.keys(kind) as (keyof EngineKind)[];
    return !this.started?.link.isBroken && keys.every((key) => kind[key] === this.kind[key]);
  }

  private async close(): Promise<void> {
    engines.delete(this);
    stopCounting(this);
    const link = this.started?.link;
    // A worker's own workers end with it.
    if (link?.isRemote === false) await link.call('stopThreads', undefined);
    await link?.close();
    if (link?.isRemote === false && this.memoryBytes > MOST_LINGERING_BYTES) {
      inNextTask(promptCollection);
    }
  }
}
