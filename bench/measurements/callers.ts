// A server's load: several callers at once, and how long they keep the event loop from turning.
import { closing, entryOf, openHost } from '../arenas.ts';
import type { Engine } from '../contestant.ts';
import { milliseconds, ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { alternate } from '../turns.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

const CALLERS = 8;
const TURN_MS = 200;

export async function callers({ target, settings, schedule, ...job }: Job): Promise<Table[]> {
  const models = await job.models();
  return closing(openHost(target, models), async (host) => {
    const rows = await forEachModel(models, (model) =>
      closing(host.openScriptHost(), async (scriptHost) => {
        const stalls = { twinfer: 0, onnxruntime: 0 };
        async function turnOf(engine: Engine) {
          const entry = entryOf(host, engine, model, settings);
          const { id } = await scriptHost.call('firstResult', entry);
          return async () => {
            const served = await scriptHost.call('serve', id, CALLERS, TURN_MS);
            stalls[engine] = Math.max(stalls[engine], served.longestStall);
            return served.milliseconds;
          };
        }
        const turns = {
          twinfer: await turnOf('twinfer'),
          onnxruntime: await turnOf('onnxruntime'),
        };
        const best = await alternate(turns, schedule);
        return [
          model.title,
          `${(1000 / best.twinfer).toFixed(1)} / ${(1000 / best.onnxruntime).toFixed(1)}`,
          ratio(best.onnxruntime / best.twinfer),
          `${milliseconds(stalls.twinfer)} / ${milliseconds(stalls.onnxruntime)}`,
        ];
      }),
    );
    return [
      {
        title: `Callers: ${host.title}, ${describeSettings(settings)}`,
        note: `${CALLERS} callers at once, as twinfer / onnxruntime-node`,
        columns: ['Model', 'Runs a second', 'Ratio', 'Longest stall, ms'],
        rows,
      },
    ];
  });
}
