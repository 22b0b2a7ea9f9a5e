// From import to first result, each time in a fresh page or process.
import { statSync } from 'node:fs';

import { closing, entryOf, openHost } from '../arenas.ts';
import type { Engine } from '../contestant.ts';
import { MEGABYTE, megabytes, milliseconds, ratio, summaryRows } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { alternate } from '../turns.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

const ROUNDS = 2;
const SMALL_MB = 25;

export async function startup({ target, settings, schedule, ...job }: Job): Promise<Table[]> {
  const models = await job.models();
  return closing(openHost(target, models), async (host) => {
    const results = await forEachModel(models, async (model) => {
      const turnOf = (engine: Engine) => () =>
        closing(host.openScriptHost(), async (scriptHost) => {
          const entry = entryOf(host, engine, model, settings);
          return (await scriptHost.call('firstResult', entry)).milliseconds;
        });
      const best = await alternate(
        { twinfer: turnOf('twinfer'), onnxruntime: turnOf('onnxruntime') },
        { ...schedule, rounds: schedule.rounds ?? ROUNDS },
      );
      return { title: model.title, bytes: statSync(model.file).size, ...best };
    });
    const rows = results.map(({ title, bytes, twinfer, onnxruntime }) => [
      ...[title, megabytes(bytes), milliseconds(twinfer), milliseconds(onnxruntime)],
      ratio(onnxruntime / twinfer),
    ]);
    const ratios = results.map(({ bytes, twinfer, onnxruntime }) => ({
      group: bytes < SMALL_MB * MEGABYTE ? `Under ${SMALL_MB} MB` : `From ${SMALL_MB} MB`,
      value: onnxruntime / twinfer,
    }));
    return [
      {
        title: `From import to first result: ${host.title}, ${describeSettings(settings)}`,
        note: 'twinfer against onnxruntime-web',
        columns: ['Model', 'File, MB', 'twinfer, ms', 'onnxruntime, ms', 'Ratio'],
        rows: [...rows, ...summaryRows(ratios, 3)],
      },
    ];
  });
}
