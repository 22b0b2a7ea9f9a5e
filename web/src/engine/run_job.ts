// One run of a session or of bindings, as the queue sees it.
import type { Stopping } from './engine.ts';
import type { NamedBytes } from './named_bytes.ts';
import type { ModelKind } from './model_kind.ts';
import {
  checked,
  type HeldCache,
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
  firstHeldId: number | undefined;
  firstSlice: number;
  isCancelled: (() => boolean) | undefined;
}

function cacheOf(name: string, holdAs: number, { numbers, bytes }: HeldCache): NamedBytes {
  const [onnxType = 0, ...dims] = numbers;
  const [earlierId = -1, first = 0, count = 0, tokens = 0] = dims.splice(4);
  const growth = earlierId < 0 ? undefined : { earlierId, first, count, tokens };
  return { name, onnxType, dims, bytes, holdAs, growth };
}

export class RunJob<Bindings extends ModuleBindings> implements Job<NamedBytes[]> {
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
    const bindings = (this.bindings ??= checked(this.plan.session.createBindings()));
    for (const input of inputs) {
      if (input.held === undefined) this.transfer.copyIn(bindings, [input]);
      else checked(bindings.bindHeld(input.name, input.held, this.plan.firstHeldId ?? 0));
      if (input.holdAs !== undefined) checked(bindings.hold(input.name, input.holdAs));
    }
    return bindings;
  }

  /** The inputs are the job's own. */
  bindLater(inputs: NamedBytes[]): void {
    this.unbound = inputs;
  }

  work(milliseconds: number): NamedBytes[] | undefined {
    const bindings = this.bind();
    // To the engine no names means all, and each name would have to be encoded.
    if (!this.hasStarted) checked(bindings.start(this.plan.fetches ?? []));
    this.hasStarted = true;
    checked(bindings.work(milliseconds));
    return bindings.isRunning() ? undefined : this.outputs();
  }

  /** Once the run has succeeded. */
  outputs(): NamedBytes[] {
    const bindings = this.bind();
    const { outputNames, firstHeldId } = this.plan;
    return outputNames.map((name, place) => {
      if (firstHeldId === undefined) return this.transfer.copyOut(bindings, name);
      const cache = checked(bindings.holdCache(name, firstHeldId + place, firstHeldId));
      return cache
        ? cacheOf(name, firstHeldId + place, cache)
        : this.transfer.copyOut(bindings, name);
    });
  }

  end(): void {
    if (this.plan.kept) this.plan.kept.stop();
    else this.bindings?.delete();
  }
}
