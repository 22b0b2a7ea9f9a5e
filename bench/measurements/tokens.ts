// A decoder's speed through run(feeds), with the cache passed out and back in at every step.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import type { Tensors } from '../../harness/case_folder.ts';
import {
  fetchedModel,
  jobJson,
  MODELS_FOLDER,
  sampleInputs,
  type Decoding,
} from '../../harness/fetched_models.ts';
import { checkInt8 } from '../agreement.ts';
import { closing, entryOf, openHost } from '../arenas.ts';
import { requireThreads, type Engine, type Settings } from '../contestant.ts';
import type { ScriptHost } from '../hosts/script_host.ts';
import { LlamaCpp } from '../llama_cpp.ts';
import { trainedFolder, type Model } from '../models.ts';
import { ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { alternate } from '../turns.ts';
import { describeSettings, type Job } from './job.ts';

const NAME = 'smollm2-q4';
const [SHORT, LONG] = [32, 1024];
const ROUNDS = 6;
const WARMING_TURNS = 4;
const STEPS_IN_A_TURN = 8;
/** A pool's threads spin for a while after a run. */
const REST_MS = 100;

/** Every engine reads the same text, whatever it would have chosen, so all do the same work. */
class Reader {
  logits: Tensors = {};
  #position = 0;

  constructor(
    private readonly scriptHost: ScriptHost,
    private readonly id: number,
    private readonly decoding: Decoding,
  ) {}

  /** These give their time. */
  async prompt(length: number): Promise<number> {
    await this.scriptHost.call('forget', this.id, this.decoding.emptyCacheShape);
    this.#position = 0;
    return this.#read(length);
  }

  async meanStep(): Promise<number> {
    await sleep(REST_MS);
    let total = 0;
    for (let step = 0; step < STEPS_IN_A_TURN; step++) total += await this.#read(1);
    return total / STEPS_IN_A_TURN;
  }

  async #read(length: number): Promise<number> {
    const text = [...this.decoding.prompt, ...this.decoding.tokens];
    const tokens = Array.from({ length }, (_, i) => text[(this.#position + i) % text.length] ?? 0);
    const { milliseconds, logits } = await this.scriptHost.call(
      'decode',
      this.id,
      tokens,
      this.#position,
    );
    this.#position += length;
    this.logits = { logits };
    return milliseconds;
  }
}

function openLlamaCpp(threads: number): LlamaCpp {
  for (const script of ['tools/models/fetch.sh', 'tests/drop_in/fetch.sh'])
    execFileSync('bash', [script], { stdio: ['ignore', 2, 2] });
  return new LlamaCpp(path.join(MODELS_FOLDER, '../hub/smollm2'), threads);
}

function modelNamed(name: string): Model {
  const file = path.join(trainedFolder(name), 'model.onnx');
  return { name, title: 'SmolLM2-135M', kind: 'float', file, inputs: {} };
}

/** What a step must read: the weights of its products, and the cache. */
function bytesOfStep(cached: number, { emptyCacheShape }: Decoding): number {
  const model = fetchedModel(NAME);
  const caches = Object.keys(sampleInputs(model, 'small')).filter((name) =>
    name.startsWith('past'),
  );
  const floats = emptyCacheShape.reduce((count, size) => count * (size || cached), caches.length);
  return (jobJson(model, 'product_bytes') as number) + 4 * floats;
}

/** From native onnxruntime, since onnxruntime-web ignores `accuracy_level`. */
function expectedLogits(models: Model[], decoding: Decoding, settings: Settings) {
  return closing(openHost('addon', models), (host) =>
    closing(host.openScriptHost(), async (scriptHost) => {
      const logits: Tensors[] = [];
      for (const model of models) {
        const entry = entryOf(host, 'onnxruntime', model, settings);
        const reader = new Reader(scriptHost, (await scriptHost.call('enter', entry)).id, decoding);
        await reader.prompt(SHORT);
        logits.push(reader.logits);
      }
      return logits;
    }),
  );
}

export async function tokens({ target, settings, schedule }: Job): Promise<Table[]> {
  const [model, unrounded] = [modelNamed(NAME), modelNamed(`${NAME}-unrounded`)];
  const decoding = jobJson(fetchedModel(NAME), 'decoding') as Decoding;
  const llama = target === 'addon' && settings.peers ? openLlamaCpp(settings.threads) : undefined;
  const [expected = {}, exact = {}] = await expectedLogits([model, unrounded], decoding, settings);
  const llamaTurn = (take: (engine: LlamaCpp) => number): Record<string, () => Promise<number>> =>
    llama ? { llama: () => sleep(REST_MS).then(() => take(llama)) } : {};
  const rounds = schedule.rounds ?? ROUNDS;
  const rowOf = (job: string, count: number, { ours = NaN, ...peers }: Record<string, number>) => {
    const rate = (milliseconds: number) => ((1000 * count) / milliseconds).toFixed(0);
    const others = ['theirs', 'llama']
      .flatMap((name) => peers[name] ?? [])
      .flatMap((time) => [rate(time), ratio(time / ours)]);
    return [job, rate(ours), ...others];
  };
  return closing(openHost(target, [model]), (host) =>
    closing(host.openScriptHost(), async (scriptHost) => {
      async function enter(engine: Engine): Promise<Reader> {
        const entry = entryOf(host, engine, model, settings);
        const { id, threads } = await scriptHost.call('enter', entry);
        if (target !== 'addon') requireThreads(engine, settings.threads, threads);
        const reader = new Reader(scriptHost, id, decoding);
        // By the time that anything counts, V8 must have optimised the kernels and the calls.
        await reader.prompt(SHORT);
        for (let turn = 0; turn < WARMING_TURNS; turn++) await reader.meanStep();
        await reader.prompt(SHORT);
        return reader;
      }
      const [ours, theirs] = [await enter('twinfer'), await enter('onnxruntime')];
      const agreement = checkInt8(ours.logits, expected, exact);

      const stepsAfter = async (length: number) => {
        const turns = {
          ours: () => ours.meanStep(),
          theirs: () => theirs.meanStep(),
          ...llamaTurn((engine) => engine.step(length, STEPS_IN_A_TURN)),
        };
        const step = await alternate(turns, { ...schedule, rounds });
        const least = llama?.read(bytesOfStep(length, decoding));
        const share = least ? [`${((100 * least) / step.ours).toFixed(0)}%`] : [];
        return [...rowOf(`A step after ${length}`, 1, step), ...share];
      };
      const rows = [await stepsAfter(SHORT)];
      const promptRounds = target === 'addon' ? 2 : 1;
      const prompt = await alternate(
        {
          theirs: () => theirs.prompt(LONG),
          ...llamaTurn((engine) => engine.prompt(LONG)),
          ours: () => ours.prompt(LONG),
        },
        { ...schedule, rounds: promptRounds },
      );
      rows.push(await stepsAfter(LONG));
      rows.push([...rowOf(`A prompt of ${LONG}`, LONG, prompt), ...(llama ? [''] : [])]);
      const more = llama ? ['llama.cpp', 'Ratio', 'Of the bandwidth'] : [];
      return [
        {
          title: `Tokens: ${host.title}, ${describeSettings(settings)}`,
          note: `${model.title} with 4-bit weights, in tokens a second. The logits are ${agreement}`,
          columns: ['Job', 'twinfer', 'onnxruntime', 'Ratio', ...more],
          rows,
        },
      ];
    }),
  );
}
