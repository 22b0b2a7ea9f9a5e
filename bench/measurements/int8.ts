// What quantizing gains: each int8 model against its float twin without Winograd.
import { withArena } from '../arenas.ts';
import { corpusModel } from '../models.ts';
import { geometricMean, milliseconds, ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { timeInTurns } from '../turns.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

export async function int8({ target, settings, schedule, models }: Job): Promise<Table[]> {
  const quantized = (await models()).filter(({ floatTwin }) => floatTwin !== undefined);
  if (quantized.length === 0) return [];
  const twins = quantized.map(({ floatTwin = '' }) => corpusModel(floatTwin));
  return withArena(target, [...quantized, ...twins], async (arena) => {
    let note = '';
    const results = await forEachModel(quantized, async (model) => {
      const twin = corpusModel(model.floatTwin ?? '');
      const int8 = await arena.enter('twinfer', model, settings);
      const float = await arena.enter('twinfer', twin, { ...settings, winograd: false });
      note = `twinfer (${int8.variant}) against its own float run without Winograd`;
      return { twin, ...(await timeInTurns({ int8, float }, schedule, settings.threads)) };
    });
    const rows = results.map(({ twin, int8, float }) => [
      ...[twin.title, milliseconds(int8), milliseconds(float), ratio(float / int8)],
    ]);
    const mean = geometricMean(results.map(({ int8, float }) => float / int8));
    return [
      {
        title: `Int8 against float: ${arena.title}, ${describeSettings(settings)}`,
        note,
        columns: ['Model', 'int8, ms', 'float, ms', 'Ratio'],
        rows: [...rows, ['Geometric mean', '', '', ratio(mean)]],
      },
    ];
  });
}
