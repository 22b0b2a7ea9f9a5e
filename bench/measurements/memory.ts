// A process's peak resident memory while it loads a model from a path and runs it once.
import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { promisify } from 'node:util';

import { closing, entryOf, openHost } from '../arenas.ts';
import { CLI, cliArguments, type RunReport } from '../cli_contestant.ts';
import type { Settings } from '../contestant.ts';
import { processStatus } from '../hosts/node_host.ts';
import type { Host } from '../hosts/script_host.ts';
import type { Model } from '../models.ts';
import { MEGABYTE, megabytes } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

/** In bytes. `peak` is above the empty process. */
interface Use {
  peak: number;
  weights: number;
  arena: number;
}

const KIBIBYTE = 1024;

async function underGnuTime(...args: string[]) {
  const { stdout, stderr } = await promisify(execFile)('time', ['--format=%M', CLI, ...args]);
  return { stdout, peak: KIBIBYTE * Number(stderr.trim().split('\n').at(-1)) };
}

async function useOfCli(model: Model, settings: Settings): Promise<Use> {
  const empty = await underGnuTime('--version');
  const { stdout, peak } = await underGnuTime('run', ...cliArguments(model, settings), '--json');
  const { memory } = JSON.parse(stdout) as RunReport;
  return { peak: peak - empty.peak, weights: memory.weight_bytes, arena: memory.arena_bytes };
}

function useOfNode(host: Host, model: Model, settings: Settings): Promise<Use> {
  return closing(host.openScriptHost(), async (scriptHost) => {
    const empty = processStatus(scriptHost, 'VmHWM');
    const { id } = await scriptHost.call('firstResult', entryOf(host, 'twinfer', model, settings));
    const peak = KIBIBYTE * (processStatus(scriptHost, 'VmHWM') - empty);
    const { weightBytes, arenaBytes } = await scriptHost.call('memory', id);
    return { peak, weights: weightBytes, arena: arenaBytes };
  });
}

export async function memory({ target, settings, ...job }: Job): Promise<Table[]> {
  const models = await job.models();
  return closing(openHost(target, models), async (host) => {
    const rows = await forEachModel(models, async (model) => {
      const useWith = (winograd: boolean) =>
        target === 'native'
          ? useOfCli(model, { ...settings, winograd })
          : useOfNode(host, model, { ...settings, winograd });
      const [direct, winograd] = [await useWith(false), await useWith(true)];
      const file = statSync(model.file).size;
      const bound = 1.3 * file + direct.arena + 16 * MEGABYTE;
      const cellOf = ({ peak }: Use) => `${megabytes(peak)} (${Math.round((100 * peak) / bound)}%)`;
      return [
        ...[model.title, megabytes(file), megabytes(direct.arena), megabytes(bound)],
        ...[cellOf(direct), cellOf(winograd), megabytes(winograd.weights - direct.weights)],
      ];
    });
    const place = target === 'native' ? 'Native' : host.title;
    return [
      {
        title: `Peak memory: ${place}, ${describeSettings({ ...settings, winograd: true })}`,
        note: 'In MB above the empty process, and as a share of the bound: 1.3 × file + arena + 16',
        columns: [
          ...['Model', 'File', 'Arena', 'Bound'],
          ...['Without Winograd', 'With Winograd', 'Its weights add'],
        ],
        rows,
      },
    ];
  });
}
