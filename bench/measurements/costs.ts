// What twinfer's options cost, against its own run without them.
import { withArena } from '../arenas.ts';
import type { Contestant, Settings } from '../contestant.ts';
import { geometricMean, milliseconds, ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { timeInTurns } from '../turns.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

export async function costs(job: Job): Promise<Table[]> {
  const settings = { ...job.settings, reproducible: false, worker: false };
  const hasWorker = job.target !== 'native';
  const models = await job.models();
  return withArena(job.target, models, async (arena) => {
    let note = '';
    const results = await forEachModel(models, async (model) => {
      const enter = (change: Partial<Settings>) =>
        arena.enter('twinfer', model, { ...settings, ...change });
      const plain = await enter({});
      const reproducible = await enter({ reproducible: true });
      note = `Each option's time over that of twinfer (${plain.variant}) without it`;
      const time = <Name extends string>(contestants: Record<Name, Contestant>) =>
        timeInTurns(contestants, job.schedule, settings.threads);
      const best = hasWorker
        ? await time({ plain, reproducible, worker: await enter({ worker: true }) })
        : { ...(await time({ plain, reproducible })), worker: NaN };
      return { title: model.title, ...best };
    });
    const rows = results.map(({ title, plain, reproducible, worker }) => [
      ...[title, milliseconds(plain), ratio(reproducible / plain)],
      ...(hasWorker ? [ratio(worker / plain), milliseconds(worker - plain)] : []),
    ]);
    const meanOf = (option: 'reproducible' | 'worker') =>
      ratio(geometricMean(results.map((result) => result[option] / result.plain)));
    const workerColumns = hasWorker ? ['`worker`', 'The worker adds, ms'] : [];
    const workerMean = hasWorker ? [meanOf('worker')] : [];
    return [
      {
        title: `Costs: ${arena.title}, ${describeSettings(job.settings)}`,
        note,
        columns: ['Model', 'ms', '`reproducible`', ...workerColumns],
        rows: [...rows, ['Geometric mean', '', meanOf('reproducible'), ...workerMean]],
      },
    ];
  });
}
