// The time of a run, against onnxruntime.
import type { Tensors } from '../../harness/case_folder.ts';
import { checkFloat, checkInt8, describeGap } from '../agreement.ts';
import { withArena } from '../arenas.ts';
import { corpusModel, type Model } from '../models.ts';
import type { Race } from '../report/results.ts';
import { timeInTurns } from '../turns.ts';
import { describeSettings, forEachModel, type Job } from './job.ts';

const floatOutputs = new Map<string, Tensors>();

/** From native onnxruntime, which is the quickest to ask. */
async function outputsOfFloat(name: string, { settings }: Job): Promise<Tensors> {
  const outputs =
    floatOutputs.get(name) ??
    (await withArena('native', [], async (arena) =>
      (await arena.enter('onnxruntime', corpusModel(name), settings)).outputs(),
    ));
  floatOutputs.set(name, outputs);
  return outputs;
}

async function compare(model: Model, ours: Tensors, theirs: Tensors, job: Job): Promise<string> {
  if (model.kind === 'float') return checkFloat(ours, theirs);
  if (model.floatTwin === undefined) return describeGap(ours, theirs);
  return checkInt8(ours, theirs, await outputsOfFloat(model.floatTwin, job));
}

export async function race(job: Job): Promise<Race[]> {
  const { settings, schedule } = job;
  const models = await job.models();
  return withArena(job.target, models, async (arena) => {
    let note = '';
    const results = await forEachModel(models, async (model) => {
      const twinfer = await arena.enter('twinfer', model, settings);
      const onnxruntime = await arena.enter('onnxruntime', model, settings);
      note = `twinfer (${twinfer.variant}) against ${arena.peer} ${onnxruntime.variant}`;
      const outputs = await compare(
        model,
        await twinfer.outputs(),
        await onnxruntime.outputs(),
        job,
      );
      const best = await timeInTurns({ twinfer, onnxruntime }, schedule, settings.threads);
      return { model: model.title, kind: model.kind, ...best, outputs };
    });
    const { isa, reproducible, winograd, worker } = settings;
    return [
      {
        title: `Race: ${arena.title}, ${describeSettings(settings)}`,
        note,
        place: arena.title,
        peer: arena.peer,
        threads: settings.threads,
        isPlain: isa === undefined && !reproducible && winograd && !worker,
        results,
      },
    ];
  });
}
