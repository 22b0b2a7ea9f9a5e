// One run of a session or of bindings, as the queue sees it.
import type { Holding, RunResult, Stopping } from './engine.ts';
import type { NamedBytes } from './named_bytes.ts';
import type { ModelKind } from './model_kind.ts';
import {
  checked,
  NUMBERS_OF_A_CACHE,
  type ModuleBindings,
  type ModuleSession,
  type Transfer,
} from './module.ts';
import { LONG_SLICE_MILLISECONDS, SLICE_MILLISECONDS, type Job } from './run_queue.ts';

const MOST_SHORT_INPUT_BYTES = 256 * 1024;

/** See ./model_kind.ts. A run that may be stopped has to let events through. */
export function firstSliceOf(
  kind: ModelKind,
  stopping: Stopping | undefined,
  inputs: NamedBytes[],
): number {
  if (kind === 'large' || !stopping || stopping === 'signal') return SLICE_MILLISECONDS;
  if (kind === 'stateful') return stopping === 'never' ? Infinity : LONG_SLICE_MILLISECONDS;
  const bytes = inputs.reduce((sum, input) => sum + input.bytes.length, 0);
  return bytes <= MOST_SHORT_INPUT_BYTES ? LONG_SLICE_MILLISECONDS : SLICE_MILLISECONDS;
}

interface RunPlan<Bindings> {
  session: ModuleSession<Bindings>;
  /** The caller's own bindings, if the run is theirs. */
  kept: Bindings | undefined;
  /** What it computes. Undefined is all outputs. */
  fetches: string[] | undefined;
  /** What it gives. */
  outputNames: string[];
  holding: Holding | undefined;
  /** Of the session's placeholders. */
  names: string[];
  firstSlice: number;
  isCancelled: (() => boolean) | undefined;
}

export class RunJob<Bindings extends ModuleBindings> implements Job<RunResult> {
  readonly owner: object;
  readonly firstSlice: number;
  readonly isCancelled: (() => boolean) | undefined;
  readonly plan: RunPlan<Bindings>;
  millisecondsWorked = 0;

  private readonly transfer: Transfer<Bindings>;
  private unbound: NamedBytes[] = [];
  private bindings: Bindings | undefined;
  private hasStarted = false;

  constructor(transfer: Transfer<Bindings>, plan: RunPlan<Bindings>) {
    this.transfer = transfer;
    this.plan = plan;
    this.owner = plan.session;
    this.firstSlice = plan.firstSlice;
    this.isCancelled = plan.isCancelled;
    this.bindings = plan.kept;
  }

  get isBound(): boolean {
    return this.bindings !== undefined;
  }

  bind(inputs = this.unbound.splice(0)): Bindings {
    if (!this.bindings) {
      this.bindings = checked(this.plan.session.createBindings());
      if (this.plan.holding?.fed.length) checked(this.bindings.bindHeld(this.plan.holding.fed));
    }
    this.transfer.copyIn(this.bindings, inputs);
    for (const { name, holdAs } of inputs) {
      if (holdAs !== undefined) checked(this.bindings.hold(name, holdAs));
    }
    return this.bindings;
  }

  /** The inputs are the job's own. */
  bindLater(inputs: NamedBytes[]): void {
    this.unbound = inputs;
  }

  work(milliseconds: number): RunResult | undefined {
    const bindings = this.bind();
    // To the engine no names means all, and each name would have to be encoded.
    if (!this.hasStarted) checked(bindings.start(this.plan.fetches ?? []));
    this.hasStarted = true;
    checked(bindings.work(milliseconds));
    return bindings.isRunning() ? undefined : this.result();
  }

  /** Once the run has succeeded. */
  result(): RunResult {
    const bindings = this.bind();
    const { holding, names, outputNames } = this.plan;
    const caches =
      holding?.firstId === undefined ? undefined : checked(bindings.holdCaches(holding.firstId));
    const plain = new Set(outputNames);
    for (let at = 0; caches && at < caches.numbers.length; at += NUMBERS_OF_A_CACHE)
      plain.delete(names[caches.numbers[at] as number] as string);
    return { outputs: [...plain].map((name) => this.transfer.copyOut(bindings, name)), caches };
  }

  end(): void {
    if (this.plan.kept) this.plan.kept.stop();
    else this.bindings?.delete();
  }
}
