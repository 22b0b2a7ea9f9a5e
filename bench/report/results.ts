// What the measurements give, and the JSON file that holds it.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';

import type { Kind } from '../models.ts';

const FORMAT = 1;

export interface Table {
  /** It names the measurement, the target and the settings. */
  title: string;
  note: string;
  columns: string[];
  rows: string[][];
}

export interface RaceResult {
  model: string;
  kind: Kind;
  /** Absent for the first. */
  corpus?: string | undefined;
  /** Each engine's best run, in milliseconds. */
  twinfer: number;
  onnxruntime: number;
  /** The same for other engines, or why one was left out. */
  rivals?: Record<string, number | string> | undefined;
  /** How close their outputs are. */
  outputs: string;
}

export interface Race extends Pick<Table, 'title' | 'note'> {
  place: string;
  peer: string;
  threads: number;
  /** Whether twinfer had its default settings. */
  isPlain: boolean;
  results: RaceResult[];
}

export type Section = Table | Race;

export interface Results {
  machine: string;
  sections: Section[];
}

export const isRace = (section: Section) => 'results' in section;
export const fastestPeer = ({ onnxruntime, rivals = {} }: RaceResult) =>
  Math.min(onnxruntime, ...Object.values(rivals).filter((time) => typeof time === 'number'));
export const ratioOf = (result: RaceResult) => fastestPeer(result) / result.twinfer;
/** Each has a mean of its own. */
export const groupOf = ({ corpus, kind }: RaceResult) =>
  corpus ?? (kind === 'float' ? 'Float' : 'Int8');

export function saveResults(file: string, results: Results): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(`${file}.part`, `${JSON.stringify({ format: FORMAT, ...results }, null, 2)}\n`);
  renameSync(`${file}.part`, file);
}

export function readResults(file: string): Results {
  try {
    const { format, ...results } = JSON.parse(readFileSync(file, 'utf8')) as Results & {
      format: unknown;
    };
    if (format !== FORMAT) throw new Error(`it is not a benchmark's results in format ${FORMAT}`);
    return results;
  } catch (cause) {
    throw new Error(`cannot read ${file}: ${(cause as Error).message}`, { cause });
  }
}

/** A later section replaces an earlier one of its title, and a later race just its own models. */
export function mergeResults(all: Results[]): Results {
  const machines = [...new Set(all.map(({ machine }) => machine))];
  if (machines.length > 1) throw new Error(`the results are from ${machines.join(' and from ')}`);
  const merged = new Map<string, Section>();
  for (const section of all.flatMap(({ sections }) => sections)) {
    const earlier = merged.get(section.title);
    if (earlier !== undefined && isRace(earlier) && isRace(section)) {
      const byModel = new Map([...earlier.results, ...section.results].map((r) => [r.model, r]));
      merged.set(section.title, { ...section, results: [...byModel.values()] });
    } else {
      merged.set(section.title, section);
    }
  }
  return { machine: machines.join(), sections: [...merged.values()] };
}
