// Runs the commands of docs/recipes.md, as they are written there, on trained models.
import { copyFileSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';

import { describe, expect } from 'vitest';

import { fetchedModel, jobJson, jobTensor, MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { test, type Workspace } from '../native/cli/cli.ts';
import { wav } from '../native/cli/models.ts';
import { readPng } from '../native/cli/png.ts';
import { transcribe } from './jobs/transcription.ts';

const PAGE = readFileSync('docs/recipes.md', 'utf8');
const FILES = path.join(MODELS_FOLDER, '../recipes');
const MODELS = {
  blazeface: 'blazeface',
  detr: 'detr',
  'text-detector': 'ppocr-det',
  'text-reader': 'ppocr-rec',
  vad: 'silero-v5',
  voice: 'piper',
};

/** The command that runs this model, from the word "twinfer" on. Its files are put in place. */
function recipe(cli: Workspace, model: string, which = 0): string {
  for (const name of readdirSync(FILES)) copyFileSync(path.join(FILES, name), cli.path(name));
  for (const [name, fetched] of Object.entries(MODELS))
    symlinkSync(fetchedModel(fetched).model, cli.path(`${name}.onnx`));
  return PAGE.replaceAll('\\\n', '').match(new RegExp(`twinfer run ${model}\\.onnx.*`, 'g'))![
    which
  ]!;
}

function linesOf(text: string) {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

describe.runIf(process.env.TWINFER_FULL === '1')('the recipes', () => {
  /** From onnxruntime and Pillow. */
  const face = () => JSON.parse(readFileSync(`${FILES}/yolo_box.json`, 'utf8'));
  const gapFromFace = (box: Record<string, number>) =>
    Math.max(
      ...['left', 'top', 'right', 'bottom'].map((side) => Math.abs(box[side]! - face()[side])),
    );

  test('YOLO finds the face where onnxruntime does, and draws it', ({ cli }) => {
    const { boxes } = cli.json(recipe(cli, 'yolo'));
    expect(boxes).toMatchObject([
      {
        class: face().class,
        label: expect.stringContaining('FACE'),
        score: expect.closeTo(face().score, 2),
      },
    ]);
    expect(gapFromFace(boxes[0])).toBeLessThan(0.5);
    expect(readPng(cli.read('found.png'))).toMatchObject({ width: 512, height: 360 });
  });

  test('BlazeFace finds the same face', ({ cli }) => {
    const { boxes } = cli.json(recipe(cli, 'blazeface'));
    expect(boxes).toHaveLength(1);
    // A tenth of the face's width.
    expect(gapFromFace(boxes[0])).toBeLessThan(10);
  });

  test('DETR finds the motorcycle', ({ cli }) => {
    copyFileSync(path.join(fetchedModel('detr').folder, 'classes.json'), cli.path('classes.json'));
    const [best] = cli.json(recipe(cli, 'detr')).boxes;
    // Model-labelled, to the nearest hundred pixels.
    const near = (at: number) => expect.closeTo(at, -2);
    expect(best).toMatchObject({
      label: 'motorcycle',
      left: near(100),
      top: near(100),
      right: near(700),
      bottom: near(450),
    });
  });

  test("PP-OCR masks the page's text, and reads a line", ({ cli }) => {
    cli.output(recipe(cli, 'text-detector'));
    const { width, height, at } = readPng(cli.read('mask.png'));
    expect([width, height]).toEqual([384, 191]);
    // Model-labelled: the title and the first line of prose, and the paper beside and between them.
    expect(
      [at(100, 23), at(200, 57), at(350, 20), at(200, 42)].map(([level]) => level! > 127),
    ).toEqual([true, true, false, false]);
    const reading = /twinfer run text-reader.*/.exec(PAGE)![0];
    expect(cli.output(reading)).toMatch(/\nRegion-based segmentation\n$/);
  });

  test('YOLO follows a face through raw frames', ({ cli }) => {
    cli.output(recipe(cli, 'yolo').replace('--overlay', '--min-score 1 --overlay'));
    const { height, at } = readPng(cli.read('found.png'));
    const frame = (shift: number) =>
      Array.from({ length: 640 * height }, (_, i) =>
        at(Math.min(Math.max((i % 640) - shift, 0), 511), Math.floor(i / 640)),
      ).flat();
    cli.write('frames', Buffer.from([...frame(0), ...frame(100)]));
    const command = PAGE.replaceAll('\\\n', '').match(/twinfer run yolo\.onnx.*--frame.*/)![0];
    const lefts = linesOf(cli.output(`cat frames | ${command}`)).map(
      ({ boxes }) => boxes[0].left - face().left,
    );
    expect(lefts).toEqual([expect.closeTo(0, -1), expect.closeTo(100, -1)]);
  });

  test("Silero gives onnxruntime's probability for each window of a pipe", ({ cli }) => {
    const model = fetchedModel('silero-v5');
    const samples = (jobTensor(model, 'frames').data as Float32Array).filter(
      (_, i) => i % 576 >= 64,
    );
    cli.write('clip.wav', wav(samples, 16000, 0x80000000));
    const values = linesOf(cli.output(`cat clip.wav | ${recipe(cli, 'vad')}`)).map(
      ({ outputs }) => outputs[0].values[0],
    );
    expect(values).toEqual(
      Array.from(jobTensor(model, 'probabilities').data as Float32Array, (value) =>
        expect.closeTo(value, 4),
      ),
    );
  });

  test('Silero hears the sentence in a file of 44.1 kHz', ({ cli }) => {
    const spoken = linesOf(cli.output(recipe(cli, 'vad', 1))).filter(
      ({ outputs }) => outputs[0].values[0] > 0.5,
    );
    // It is three seconds long, after one of silence.
    expect([spoken[0].start, spoken.at(-1).end]).toEqual([
      expect.closeTo(1, 0),
      expect.closeTo(4, 0),
    ]);
  });

  test('Piper writes a sound that Whisper understands', async ({ cli }) => {
    const model = fetchedModel('piper');
    const ids = Array.from(jobTensor(model, 'input').data as BigInt64Array, Number);
    cli.write('phonemes.json', JSON.stringify({ input: [ids], input_lengths: [ids.length] }));
    cli.output(`${recipe(cli, 'voice')} --seed 1`);
    const file = cli.read('spoken.wav');
    const sound = Float32Array.from(
      { length: (file.length - 44) / 2 },
      (_, i) => file.readInt16LE(44 + 2 * i) / 32768,
    );
    expect((await transcribe(sound, file.readUInt32LE(24))).words).toBe(
      (jobJson(model, 'speech') as { text: string }).text,
    );
  });
});
