// The time of a run, against onnxruntime and natively against other engines too.
import type { Tensors } from '../../harness/case_folder.ts';
import { checkFloat, checkHalf, checkInt8, checkSpeech, describeGap } from '../agreement.ts';
import { withArena, type Arena } from '../arenas.ts';
import type { Contestant } from '../contestant.ts';
import { corpusModel, type Model } from '../models.ts';
import { operatorModels } from '../operator_models.ts';
import { enterPeer } from '../peer_contestant.ts';
import { ratio } from '../report/figures.ts';
import { ratioOf, type Race, type RaceResult } from '../report/results.ts';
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
  if (model.floatTwin !== undefined) {
    return checkInt8(ours, theirs, await outputsOfFloat(model.floatTwin, job));
  }
  if (model.takesPhases) return checkSpeech(ours, theirs);
  if (model.kind !== 'float') return describeGap(ours, theirs);
  return (job.settings.half ? checkHalf : checkFloat)(ours, theirs);
}

/** Those that run the model, and pass the check that twinfer must. */
async function enterRivals(model: Model, expected: Tensors, job: Job) {
  const entered: Record<string, Contestant> = {};
  const leftOut: Record<string, 'fails' | 'wrong'> = {};
  for (const name of job.settings.rivals) {
    const rival = await enterPeer(name, model, job.settings).catch(() => undefined);
    try {
      if (rival) await compare(model, await rival.outputs(), expected, job);
      if (rival) entered[name] = rival;
      else leftOut[name] = 'fails';
    } catch {
      leftOut[name] = 'wrong';
      await rival?.release();
    }
  }
  return { entered, leftOut };
}

async function raceIn(arena: Arena, models: Model[], job: Job, hasRivals: boolean): Promise<Race> {
  const { settings, schedule } = job;
  const inPython = job.target === 'native' && settings.peers;
  const peer = inPython ? 'onnxruntime' : arena.peer;
  const { isa, reproducible, half, winograd, worker } = settings;
  const isPlain = isa === undefined && !reproducible && !half && winograd && worker === undefined;
  let note = '';
  const versions = new Set<string>();
  const results = await forEachModel(models, async (model): Promise<RaceResult> => {
    // All are then timed alike, and none starts afresh for each turn.
    const ours = await (inPython && isPlain
      ? enterPeer('twinfer', model, settings)
      : arena.enter('twinfer', model, settings));
    const theirs = await (inPython
      ? enterPeer('onnxruntime', model, settings)
      : arena.enter('onnxruntime', model, settings));
    const expected = await theirs.outputs();
    const outputs = await compare(model, await ours.outputs(), expected, job).catch(
      async (error: unknown) => {
        await Promise.all([ours.release(), theirs.release()]);
        throw error;
      },
    );
    const others = hasRivals ? await enterRivals(model, expected, job) : undefined;
    for (const [name, { variant }] of Object.entries({ [peer]: theirs, ...others?.entered })) {
      versions.add(`${name} ${variant}`);
    }
    note = `twinfer (${ours.variant}) against ${[...versions].join(', ')}`;
    const { twinfer, onnxruntime, ...times } = await timeInTurns(
      { twinfer: ours, onnxruntime: theirs, ...others?.entered },
      schedule,
      settings.threads,
    );
    const { title, kind, corpus } = model;
    const rivals = others && { ...others.leftOut, ...times };
    return { model: title, kind, corpus, twinfer, onnxruntime, rivals, outputs };
  });
  return {
    title: `Race: ${arena.title}, ${describeSettings(settings)}`,
    note,
    place: arena.title,
    peer: hasRivals
      ? `the fastest of ${settings.rivals.length > 1 ? 'three' : 'two'} engines`
      : peer,
    threads: settings.threads,
    isPlain,
    results,
  };
}

export async function race(job: Job): Promise<Race[]> {
  const models = await job.models();
  const hasRivals = job.target === 'native' && job.settings.rivals.length > 0;
  return [await withArena(job.target, models, (arena) => raceIn(arena, models, job, hasRivals))];
}

/** Each operator alone, with its output's allocation and any change of layout. */
export async function operators(job: Job): Promise<Race[]> {
  const models = operatorModels();
  const all = await withArena(job.target, models, (arena) => raceIn(arena, models, job, false));
  const slower = all.results
    .filter((result) => ratioOf(result) < 1)
    .map((result) => `${result.model} (${ratio(ratioOf(result))})`);
  const note = `${all.note}. twinfer is slower on ${slower.join('; ') || 'none'}`;
  return [{ ...all, title: all.title.replace('Race', 'Operators'), note, isPlain: false }];
}
