// Turns a command line into the measurements to take: each on a target, with its settings.
import { availableParallelism } from 'node:os';

import { TARGETS, type Target } from './arenas.ts';
import type { Settings } from './contestant.ts';
import { callers } from './measurements/callers.ts';
import { costs } from './measurements/costs.ts';
import { generation } from './measurements/generation.ts';
import { int8 } from './measurements/int8.ts';
import type { Job } from './measurements/job.ts';
import { hasHalfUnits, machine } from './measurements/machine.ts';
import { memory } from './measurements/memory.ts';
import { peak } from './measurements/peak.ts';
import { operators, race } from './measurements/race.ts';
import { scaling } from './measurements/scaling.ts';
import { startup } from './measurements/startup.ts';
import { steps } from './measurements/steps.ts';
import { tokens } from './measurements/tokens.ts';
import { choose, type Options } from './options.ts';
import { RIVALS } from './peer_contestant.ts';
import type { Section } from './report/results.ts';

interface Measurement {
  take: (job: Job) => Promise<Section[]>;
  possible: readonly Target[];
  /** Without --target. The default is all that are possible. */
  usual?: readonly Target[];
}

const WASM = ['chromium', 'node'] as const;
const PROCESSES = ['node', 'native'] as const;

const MEASUREMENTS = {
  race: { take: race, possible: TARGETS },
  operators: { take: operators, possible: TARGETS, usual: ['native'] },
  callers: { take: callers, possible: ['addon'] },
  int8: { take: int8, possible: TARGETS, usual: WASM },
  costs: { take: costs, possible: TARGETS, usual: ['chromium', 'native'] },
  startup: { take: startup, possible: WASM, usual: ['chromium'] },
  memory: { take: memory, possible: PROCESSES },
  tokens: { take: tokens, possible: [...WASM, 'addon'], usual: ['chromium', 'addon'] },
  generation: { take: generation, possible: ['chromium'] },
  scaling: { take: scaling, possible: TARGETS, usual: PROCESSES },
  peak: { take: peak, possible: TARGETS },
  machine: { take: machine, possible: ['native'] },
  steps: { take: steps, possible: WASM, usual: ['chromium'] },
} satisfies Record<string, Measurement>;

type Name = keyof typeof MEASUREMENTS;
const NAMES = Object.keys(MEASUREMENTS) as Name[];

export interface Task {
  name: Name;
  take: Measurement['take'];
  target: Target;
  settings: Settings;
}

function tasksFor(name: Name, options: Options, usualThreads = [1]): Task[] {
  const { take, possible, usual = possible }: Measurement = MEASUREMENTS[name];
  const targets = options.targets?.filter((target) => possible.includes(target)) ?? usual;
  const { isa, worker } = options.settings;
  return (options.threadCounts ?? usualThreads).flatMap((threads) =>
    targets.map((target) => {
      const where = target === 'native' ? { isa, worker: undefined } : { isa: undefined, worker };
      return { name, take, target, settings: { ...options.settings, ...where, threads } };
    }),
  );
}

function everything(given: Options): Task[] {
  const options = { ...given, settings: { ...given.settings, peers: true, rivals: RIVALS } };
  const others = NAMES.filter((name) => name !== 'race' && name !== 'steps');
  return [
    ...tasksFor('race', options, [1, 2]),
    ...others.flatMap((name) => tasksFor(name, options)),
  ];
}

function board(given: Options): Task[] {
  const options: Options = { ...given, targets: ['native'] };
  const rivals = given.settings.peers ? RIVALS : RIVALS.filter((name) => name === 'MNN');
  const threads = [...new Set([1, availableParallelism()])];
  const races = (half: boolean) =>
    tasksFor('race', { ...options, settings: { ...given.settings, rivals, half } }, threads);
  return [
    ...tasksFor('machine', { ...options, threadCounts: [1] }),
    ...races(false),
    ...(given.settings.half || hasHalfUnits() ? races(true) : []),
  ];
}

export function tasksOf(options: Options): Task[] {
  return (options.words.length > 0 ? options.words : ['race']).flatMap((word) => {
    const name = choose('measurement', word, [...NAMES, 'board', 'all']);
    if (name === 'board') return board(options);
    if (name === 'all') return everything(options);
    const tasks = tasksFor(name, options);
    if (tasks.length > 0) return tasks;
    throw new Error(`${name} needs --target ${MEASUREMENTS[name].possible.join(' or ')}`);
  });
}
