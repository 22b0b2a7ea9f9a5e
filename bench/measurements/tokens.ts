// A decoder's speed through run(feeds), with the cache passed out and back in at every step.
import path from 'node:path';

import type { Tensors } from '../../harness/case_folder.ts';
import { fetchedModel, jobJson, type Decoding } from '../../harness/fetched_models.ts';
import { checkFloat } from '../agreement.ts';
import { closing, entryOf, openHost } from '../arenas.ts';
import { requireThreads, type Engine } from '../contestant.ts';
import type { ScriptHost } from '../hosts/script_host.ts';
import { trainedFolder, type Model } from '../models.ts';
import { milliseconds, ratio } from '../report/figures.ts';
import type { Table } from '../report/results.ts';
import { alternate, type Schedule } from '../turns.ts';
import { describeSettings, type Job } from './job.ts';

const NAME = 'smollm2-q4';
const PROMPT_LENGTHS = [32, 900];
const ROUNDS = 4;
const STEPS_IN_A_TURN = 2;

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

  async bestStep(): Promise<number> {
    let best = Infinity;
    for (let step = 0; step < STEPS_IN_A_TURN; step++) best = Math.min(best, await this.#read(1));
    return best;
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

async function rowAfter(length: number, ours: Reader, theirs: Reader, schedule: Schedule) {
  console.error(`    ${length} tokens`);
  const prompt = { ours: await ours.prompt(length), theirs: await theirs.prompt(length) };
  const step = await alternate(
    { ours: () => ours.bestStep(), theirs: () => theirs.bestStep() },
    { ...schedule, rounds: schedule.rounds ?? ROUNDS },
  );
  return [
    `${length} tokens`,
    `${(1000 / step.ours).toFixed(1)} / ${(1000 / step.theirs).toFixed(1)}`,
    ratio(step.theirs / step.ours),
    `${milliseconds(prompt.ours)} / ${milliseconds(prompt.theirs)}`,
    ratio(prompt.theirs / prompt.ours),
    checkFloat(ours.logits, theirs.logits),
  ];
}

export async function tokens({ target, settings, schedule }: Job): Promise<Table[]> {
  const file = path.join(trainedFolder(NAME), 'model.onnx');
  const model: Model = { name: NAME, title: 'SmolLM2-135M', kind: 'float', file, inputs: {} };
  const decoding = jobJson(fetchedModel(NAME), 'decoding') as Decoding;
  return closing(openHost(target, [model]), (host) =>
    closing(host.openScriptHost(), async (scriptHost) => {
      async function enter(engine: Engine): Promise<Reader> {
        const { id, threads } = await scriptHost.call(
          'enter',
          entryOf(host, engine, model, settings),
        );
        requireThreads(engine, settings.threads, threads);
        const reader = new Reader(scriptHost, id, decoding);
        // A prompt is timed only once, so V8 must have optimised its kernels by then.
        await reader.prompt(decoding.prompt.length);
        return reader;
      }
      const [ours, theirs] = [await enter('twinfer'), await enter('onnxruntime')];
      const rows = [];
      for (const length of PROMPT_LENGTHS)
        rows.push(await rowAfter(length, ours, theirs, schedule));
      return [
        {
          title: `Tokens: ${host.title}, ${describeSettings(settings)}`,
          note: `${model.title} with 4-bit weights, as twinfer / onnxruntime-web`,
          columns: ['Prompt', 'Tokens a second', 'Ratio', 'The prompt, ms', 'Ratio', 'Logits'],
          rows,
        },
      ];
    }),
  );
}
