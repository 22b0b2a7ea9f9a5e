// Adds up the queues of all engines, including those that have closed.
import type { QueueCounters } from '../core/reports.ts';

export interface Counted {
  counters: QueueCounters[];
  /** Brings `counters` up to date, if it can. */
  refresh(): Promise<void>;
}

const NONE = { sessions: 0, outstanding: 0, refused: 0, succeeded: 0, failed: 0, cancelled: 0 };

const open = new Set<Counted>();
let ofClosed: QueueCounters = NONE;

function sumOf(all: QueueCounters[]): QueueCounters {
  const sum = { ...NONE };
  for (const counters of all) {
    for (const key of Object.keys(sum) as (keyof QueueCounters)[]) sum[key] += counters[key];
  }
  return sum;
}

export function startCounting(engine: Counted): void {
  open.add(engine);
}

export function stopCounting(engine: Counted): void {
  if (!open.delete(engine)) return;
  ofClosed = { ...sumOf([ofClosed, ...engine.counters]), sessions: 0, outstanding: 0 };
}

export async function countRuns(): Promise<QueueCounters> {
  await Promise.all(Array.from(open, (engine) => engine.refresh()));
  return sumOf([ofClosed, ...[...open].flatMap(({ counters }) => counters)]);
}
