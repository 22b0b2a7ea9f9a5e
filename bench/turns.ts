// A machine's speed drifts, so those who are compared take short turns, and each keeps its best.
import { setTimeout as sleep } from 'node:timers/promises';

import type { Contestant } from './contestant.ts';

export interface Schedule {
  /** Without it, rounds go on for `seconds`. */
  rounds: number | undefined;
  seconds: number;
}

const TURN_MS = 80;
const LEAST_ROUNDS = 4;
/** A pool's threads spin for a while after a run, on the cores that the next turn needs. */
const REST_MS = 40;

/** Gives the least that each of `turns` returns. */
export async function alternate<Name extends string>(
  turns: Record<Name, () => Promise<number>>,
  { rounds, seconds }: Schedule,
): Promise<Record<Name, number>> {
  const names = Object.keys(turns) as Name[];
  const best = Object.fromEntries(names.map((name) => [name, Infinity])) as Record<Name, number>;
  const end = performance.now() + 1000 * seconds;
  const hasTime = () => rounds === undefined && performance.now() < end;
  for (let round = 0; round < (rounds ?? LEAST_ROUNDS) || hasTime(); round++) {
    for (const name of names) best[name] = Math.min(best[name], await turns[name]());
  }
  return best;
}

/** Gives each contestant's best run in milliseconds, and releases them. */
export async function timeInTurns<Name extends string>(
  contestants: Record<Name, Contestant>,
  schedule: Schedule,
  threads: number,
): Promise<Record<Name, number>> {
  const turnOf = (contestant: Contestant) => async () => {
    if (threads > 1) await sleep(REST_MS);
    return contestant.bestIn(TURN_MS);
  };
  const entries = Object.entries<Contestant>(contestants);
  const turns = Object.fromEntries(entries.map(([name, each]) => [name, turnOf(each)]));
  const best = await alternate(turns, schedule);
  for (const [, contestant] of entries) await contestant.release();
  return best as Record<Name, number>;
}
