// One run of a session or of bindings, as the queue sees it.
import type { Stopping } from '../engine/engine.ts';
import type { NamedBytes } from '../engine/named_bytes.ts';
import type { ModelKind } from './model_kind.ts';
import { LONG_SLICE_MILLISECONDS, SLICE_MILLISECONDS, type Job } from './run_queue.ts';
import { copyIn, copyOut } from './transfer.ts';
import { checked, type WasmBindings, type WasmSession } from './wasm_module.ts';

const MOST_SHORT_INPUT_BYTES = 256 * 1024;

/** See ./model_kind.ts. A run that may be stopped has to let events through. */
export function firstSliceOf(kind: ModelKind, stopping: Stopping, inputs: NamedBytes[]): number {
  if (kind === 'large' || stopping === 'signal') return SLICE_MILLISECONDS;
  if (kind === 'stateful') return stopping === 'never' ? Infinity : LONG_SLICE_MILLISECONDS;
  const bytes = inputs.reduce((sum, input) => sum + input.bytes.length, 0);
  return bytes <= MOST_SHORT_INPUT_BYTES ? LONG_SLICE_MILLISECONDS : SLICE_MILLISECONDS;
}

export class RunJob implements Job<NamedBytes[]> {
  readonly owner: WasmSession;
  firstSlice = SLICE_MILLISECONDS;
  isCancelled: (() => boolean) | undefined;
  /** What `work` has still to copy into wasm memory. They are the job's own. */
  inputs: NamedBytes[] = [];

  private readonly kept: WasmBindings | undefined;
  private readonly fetches: string[] | undefined;
  private readonly outputNames: string[];
  private bindings: WasmBindings | undefined;
  private hasStarted = false;

  /** It computes `fetches`, or else all outputs, and gives those of `outputNames`. */
  constructor(
    session: WasmSession,
    kept: WasmBindings | undefined,
    fetches: string[] | undefined,
    outputNames: string[],
  ) {
    this.owner = session;
    this.bindings = this.kept = kept;
    this.fetches = fetches;
    this.outputNames = outputNames;
  }

  get isBound(): boolean {
    return this.bindings !== undefined;
  }

  bind(inputs: NamedBytes[]): WasmBindings {
    copyIn((this.bindings ??= checked(this.owner.createBindings())), inputs);
    return this.bindings;
  }

  work(milliseconds: number): NamedBytes[] | undefined {
    const bindings = this.bind(this.inputs.splice(0));
    // To the engine no names means all, and each name would have to be encoded.
    if (!this.hasStarted) checked(bindings.start(this.fetches ?? []));
    this.hasStarted = true;
    checked(bindings.work(milliseconds));
    if (bindings.isRunning()) return undefined;
    return this.outputNames.map((name) => copyOut(bindings, name));
  }

  end(): void {
    if (this.kept) this.kept.stop();
    else this.bindings?.delete();
  }
}
