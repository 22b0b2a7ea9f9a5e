import type { Target } from '../arenas.ts';
import type { Settings } from '../contestant.ts';
import type { Model } from '../models.ts';
import type { Schedule } from '../turns.ts';

/** What one measurement is to do on one target. */
export interface Job {
  target: Target;
  settings: Settings;
  schedule: Schedule;
  /** Those that were chosen. It fetches them. */
  models: () => Promise<Model[]>;
}

/** Such as "2 threads, avx2": the threads, and whatever else is not as usual. */
export function describeSettings(settings: Settings) {
  const { threads, isa, reproducible, half, winograd, worker } = settings;
  return [
    threads === 1 ? '1 thread' : `${threads} threads`,
    isa,
    reproducible && 'reproducible',
    half && 'half',
    !winograd && 'no Winograd',
    worker !== undefined && (worker ? 'in a worker' : 'in place'),
  ]
    .filter(Boolean)
    .join(', ');
}

/** Measures one model after another, and names the one that fails. */
export async function forEachModel<Row>(models: Model[], measure: (model: Model) => Promise<Row>) {
  const rows: Row[] = [];
  for (const model of models) {
    console.error(`    ${model.title}`);
    try {
      rows.push(await measure(model));
    } catch (cause) {
      throw new Error(`${model.title}: ${(cause as Error).message}`, { cause });
    }
  }
  return rows;
}
