// What the engine holds of a session's tensors between runs. That only saves copies: the caller's
// side can always make the bytes again, so anything may be dropped at any time.
import { elementTypeNumbered, onnxNumberOf } from '../core/element_types.ts';
import { unreadElementsOf, unreadTensor, type Tensor } from '../core/tensor.ts';
import { UnreadElements } from '../core/unread_elements.ts';
import type { Holding } from '../engine/engine.ts';
import type { NamedBytes } from '../engine/named_bytes.ts';
import type { RunRequest } from './run_arguments.ts';
import { bytesOfInputs, tensorOf } from './tensor_bytes.ts';

/** A smaller output is copied in less time than it takes to keep track of it. */
const LEAST_TRACKED_BYTES = 256 * 1024;
/** Of what a run is not fed, as when a server takes turns among conversations. */
const MOST_IDLE_BYTES = 256 * 2 ** 20;
const MOST_IDLE_RUNS = 16;
const NO_BYTES = new Uint8Array();

interface Entry {
  id: number;
  lastRun: number;
  /** The outstanding runs that are fed it. */
  users: number;
  isSuperseded?: true;
}

export interface HeldRun {
  inputs: NamedBytes[];
  holding: Holding;
  tensorOf: (output: NamedBytes) => Tensor;
  end: (hasSucceeded: boolean) => void;
}

export class HeldTensors {
  /** The most recently used come last. */
  private readonly entries = new Map<UnreadElements, Entry>();
  /** Zero for a model without caches. */
  private readonly outputCount: number;
  /** Numbers that the engine may or may not have come to hold. */
  private stray: number[] = [];
  private nextId = 0;
  private runs = 0;

  constructor(outputCount: number) {
    this.outputCount = outputCount;
  }

  begin(feeds: RunRequest['inputs'], isForWorker: boolean): HeldRun {
    const run = ++this.runs;
    const used = new Map<number, [UnreadElements, Entry]>();
    const offered: [UnreadElements, number][] = [];
    const inputs = feeds.map(([name, tensor]): NamedBytes => {
      const unread = unreadElementsOf(tensor);
      if (!unread) return bytesOfInputs([[name, tensor]], isForWorker)[0] as NamedBytes;
      const input = { name, onnxType: onnxNumberOf(tensor.type), dims: unread.dims };
      const entry = this.entries.get(unread);
      if (entry) {
        if (!used.has(entry.id)) entry.users++;
        used.set(entry.id, [unread, entry]);
        entry.lastRun = run;
        this.entries.delete(unread);
        this.entries.set(unread, entry);
        return { ...input, dims: [], bytes: NO_BYTES, held: entry.id };
      }
      const bytes = isForWorker ? unread.peek().slice() : unread.peek();
      // What comes a second time is likely to come again, as an encoder's output does.
      if (++unread.feeds < 2) return { ...input, bytes };
      offered.push([unread, this.nextId]);
      return { ...input, bytes, holdAs: this.nextId++ };
    });
    const firstId = this.nextId;
    const holding = { dropped: this.evict(), firstId: this.outputCount > 0 ? firstId : undefined };
    this.nextId += this.outputCount;

    const keep = (unread: UnreadElements, id: number) => {
      if (this.entries.has(unread)) this.stray.push(id);
      else this.entries.set(unread, { id, lastRun: run, users: 0 });
    };
    return {
      inputs,
      holding,
      tensorOf(output) {
        const { onnxType, dims, bytes, holdAs, growth } = output;
        if (holdAs === undefined && bytes.length < LEAST_TRACKED_BYTES) return tensorOf(output);
        const [earlier, entry] = (growth && used.get(growth.earlierId)) ?? [];
        if (entry) entry.isSuperseded = true;
        const from = earlier && growth && { ...growth, earlier };
        const unread = new UnreadElements(dims, bytes, holdAs !== undefined, from);
        if (holdAs !== undefined) keep(unread, holdAs);
        return unreadTensor(elementTypeNumbered(onnxType), unread);
      },
      end: (hasSucceeded) => {
        for (const [, entry] of used.values()) entry.users--;
        for (const [unread, id] of offered) {
          if (hasSucceeded) keep(unread, id);
          else this.stray.push(id);
        }
        if (hasSucceeded) return;
        const outputs = Array.from({ length: this.outputCount }, (_, i) => firstId + i);
        this.stray = this.stray.concat(outputs);
      },
    };
  }

  private evict(): number[] {
    const dropped = this.stray.splice(0);
    let idleBytes = 0;
    for (const [unread, entry] of [...this.entries].reverse()) {
      if (entry.users > 0) continue;
      const isStale =
        unread.isGone || entry.isSuperseded === true || this.runs - entry.lastRun > MOST_IDLE_RUNS;
      if (!isStale && (idleBytes += unread.byteLength) <= MOST_IDLE_BYTES) continue;
      dropped.push(entry.id);
      this.entries.delete(unread);
    }
    return dropped;
  }
}
