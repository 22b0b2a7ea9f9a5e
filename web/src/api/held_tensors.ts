// What the engine holds of a session's tensors between runs. That only saves copies: the caller's
// side can always make the bytes again, so anything may be dropped at any time.
import { elementTypeNumbered, onnxNumberOf } from '../core/element_types.ts';
import type { Tensor } from '../core/tensor.ts';
import { UnreadElements } from '../core/unread_elements.ts';
import { unreadElementsOf, unreadTensor } from '../core/unread_tensor.ts';
import type { Holding, NewCaches, RunResult, SessionDescription } from '../engine/engine.ts';
import { NUMBERS_OF_A_CACHE } from '../engine/module.ts';
import type { NamedBytes } from '../engine/named_bytes.ts';
import type { RunRequest } from './run_arguments.ts';
import { bytesOfInputs, tensorOf } from './tensor_bytes.ts';

/** A smaller output is copied in less time than it takes to keep track of it. */
const LEAST_TRACKED_BYTES = 256 * 1024;
/** Of what a run is not fed, as when a server takes turns among conversations. */
const MOST_IDLE_BYTES = 256 * 2 ** 20;
const MOST_IDLE_RUNS = 16;

interface Entry {
  id: number;
  unread: UnreadElements;
  lastRun: number;
  /** The outstanding runs that are fed it. */
  users: number;
  isSuperseded: boolean;
}

export interface HeldRun {
  inputs: NamedBytes[];
  holding: Holding;
  used: Map<number, Entry>;
  offered: [UnreadElements, number][];
}

export class HeldTensors {
  readonly outputNames: readonly string[];
  private readonly entries = new Map<UnreadElements, Entry>();
  private readonly description: SessionDescription;
  private readonly places: Map<string, number>;
  /** Numbers that the engine may or may not have come to hold. */
  private stray: number[] = [];
  private nextId = 0;
  private runs = 0;

  constructor(description: SessionDescription) {
    this.description = description;
    this.outputNames = description.outputs.map(({ name }) => name);
    this.places = new Map(description.inputs.map(({ name }, place) => [name, place]));
  }

  begin(feeds: RunRequest['inputs'], isForWorker: boolean): HeldRun {
    const holding: Holding = { dropped: [], fed: [], firstId: undefined };
    const run: HeldRun = { inputs: [], holding, used: new Map(), offered: [] };
    this.runs++;
    for (const feed of feeds) {
      const [name, tensor] = feed;
      const unread = unreadElementsOf(tensor);
      const place = this.places.get(name);
      const entry = unread && this.entries.get(unread);
      if (!unread || place === undefined) {
        run.inputs.push(...bytesOfInputs([feed], isForWorker));
      } else if (entry) {
        entry.lastRun = this.runs;
        run.used.set(entry.id, entry);
        holding.fed.push(place, entry.id);
      } else {
        const bytes = isForWorker ? unread.peek().slice() : unread.peek();
        // What comes a second time is likely to come again, as an encoder's output does.
        const holdAs = ++unread.feeds > 1 ? this.nextId++ : undefined;
        if (holdAs !== undefined) run.offered.push([unread, holdAs]);
        const onnxType = onnxNumberOf(tensor.type);
        run.inputs.push({ name, onnxType, dims: unread.dims, bytes, holdAs });
      }
    }
    for (const entry of run.used.values()) entry.users++;
    holding.dropped = this.evict();
    if (this.description.hasCaches) holding.firstId = this.nextId;
    this.nextId += this.description.names.length;
    return run;
  }

  /** Without a result, the run has failed. */
  end(run: HeldRun, result?: RunResult): Map<string, Tensor> {
    for (const entry of run.used.values()) entry.users--;
    for (const [unread, id] of run.offered) {
      if (result && !this.entries.has(unread)) this.keep(unread, id);
      else this.stray.push(id);
    }
    const tensors = new Map<string, Tensor>();
    const { firstId } = run.holding;
    if (result?.caches) this.addCaches(run, result.caches, tensors);
    else if (firstId !== undefined)
      this.stray = this.stray.concat(this.description.names.map((_, place) => firstId + place));
    for (const output of result?.outputs ?? []) {
      const { name, onnxType, dims, bytes } = output;
      const type = elementTypeNumbered(onnxType);
      const isTracked = bytes.length >= LEAST_TRACKED_BYTES && type !== 'string';
      tensors.set(
        name,
        isTracked ? unreadTensor(type, new UnreadElements(dims, bytes, false)) : tensorOf(output),
      );
    }
    return tensors;
  }

  private addCaches(run: HeldRun, { numbers, bytes }: NewCaches, tensors: Map<string, Tensor>) {
    for (let at = 0, start = 0; at < numbers.length; at += NUMBERS_OF_A_CACHE) {
      const field = (index: number) => numbers[at + index] as number;
      const dims = [field(2), field(3), field(4), field(5)];
      const entry = run.used.get(field(6));
      if (entry) entry.isSuperseded = true;
      const from = entry && {
        earlier: entry.unread,
        first: field(7),
        count: field(8),
        tokens: field(9),
      };
      const unread = new UnreadElements(dims, bytes.subarray(start, field(10)), true, from);
      start = field(10);
      this.keep(unread, (run.holding.firstId as number) + field(0));
      const name = this.description.names[field(0)] as string;
      tensors.set(name, unreadTensor(elementTypeNumbered(field(1)), unread));
    }
  }

  private keep(unread: UnreadElements, id: number): void {
    this.entries.set(unread, { id, unread, lastRun: this.runs, users: 0, isSuperseded: false });
  }

  private evict(): number[] {
    const dropped = this.stray.splice(0);
    const drop = ({ id, unread }: Entry) => {
      dropped.push(id);
      this.entries.delete(unread);
    };
    const idle: Entry[] = [];
    for (const entry of this.entries.values()) {
      if (entry.users > 0) continue;
      const isOld = this.runs - entry.lastRun > MOST_IDLE_RUNS;
      if (isOld || entry.isSuperseded || entry.unread.isGone) drop(entry);
      else idle.push(entry);
    }
    let bytes = 0;
    for (const entry of idle.sort((a, b) => b.lastRun - a.lastRun)) {
      if ((bytes += entry.unread.byteLength) > MOST_IDLE_BYTES) drop(entry);
    }
    return dropped;
  }
}
