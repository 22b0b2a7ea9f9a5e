// Where twinfer's time goes in wasm. `twinfer bench --layers` shows it natively.
import type { TracedStep } from 'twinfer/experimental';

import { closing, entryOf, openHost } from '../arenas.ts';
import { sum } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

const RUNS = 10;

function tablesOf(steps: TracedStep[], subject: string, note: string): Table[] {
  const timeOf = (some: TracedStep[]) => sum(some.map((step) => step.milliseconds));
  const cells = (some: TracedStep[]) => [
    timeOf(some).toFixed(3),
    `${((100 * timeOf(some)) / timeOf(steps)).toFixed(1)}%`,
  ];
  const operatorRows = [...new Set(steps.map((step) => step.op))]
    .map((op) => ({ op, some: steps.filter((step) => step.op === op) }))
    .sort((a, b) => timeOf(b.some) - timeOf(a.some))
    .concat({ op: 'All', some: steps })
    .map(({ op, some }) => [op, String(some.length), ...cells(some)]);
  return [
    {
      title: `Steps of ${subject}`,
      note,
      columns: ['Node', 'Operator', 'Shape', 'ms', 'Share'],
      rows: steps.map((step) => [step.node, step.op, step.shape, ...cells([step])]),
    },
    {
      title: `Operators of ${subject}`,
      note,
      columns: ['Operator', 'Steps', 'ms', 'Share'],
      rows: operatorRows,
    },
  ];
}

export async function steps({ target, settings, schedule, ...job }: Job): Promise<Table[]> {
  const models = await job.models();
  const runs = schedule.rounds ?? RUNS;
  const tables = await closing(openHost(target, models), (host) =>
    closing(host.openScriptHost(), (scriptHost) =>
      forEachModel(models, async (model) => {
        const { id } = await scriptHost.call('enter', entryOf(host, 'twinfer', model, settings));
        const best = await scriptHost.call('bestSteps', id, runs);
        await scriptHost.call('release', id);
        const subject = `${model.title}: ${host.title}, ${describeSettings(settings)}`;
        return tablesOf(best, subject, `Each step's best of ${runs} runs`);
      }),
    ),
  );
  return tables.flat();
}
