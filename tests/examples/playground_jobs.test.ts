// Photos, recordings and samples in the playground, and what it shows of the outputs.
import { readFileSync } from 'node:fs';
import path from 'node:path';

import type { Page } from 'playwright-core';
import { describe, expect } from 'vitest';

import { fetchedModel, MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { buildModel, type ModelDescription } from '../../harness/onnx_builder.ts';
import { FILES, test, type Workspace } from '../native/cli/cli.ts';
import { copying, floats, giving, received, wav } from '../native/cli/models.ts';
import { plain, readPng, writePng } from '../native/cli/png.ts';
import { serveExample } from './example_page.ts';
import { download, drop, figure, settled, texts } from './playground_page.ts';

const RECIPES = path.join(MODELS_FOLDER, '../recipes');
const COLOUR = readFileSync(`${FILES}/colour.png`);
const PHONE = { width: 390, height: 700 };

/** A convolution, so that there is something to quantize. */
const FILTER: ModelDescription = {
  inputs: [{ name: 'x', shape: [1, 3, 'height', 'width'] }],
  outputs: [{ name: 'y' }],
  nodes: [{ op: 'Conv', inputs: ['x', 'w'], outputs: ['y'] }],
  initializers: {
    w: floats(
      [16, 3, 3, 3],
      Array.from({ length: 432 }, (_, i) => Math.sin(i)),
    ),
  },
};

async function choose(page: Page, label: string, option: string): Promise<void> {
  await page.getByLabel(label).filter({ visible: true }).selectOption(option);
  await settled(page);
}

async function type(page: Page, label: string, text: string): Promise<void> {
  await page.getByLabel(label, { exact: true }).filter({ visible: true }).fill(text);
  await page.keyboard.press('Tab');
  await settled(page);
}

async function open(page: Page, ...files: string[]): Promise<void> {
  await page.setInputFiles('#model-files', files);
  await settled(page);
}

async function quantize(page: Page): Promise<void> {
  await page.click('#quantize .primary');
  await settled(page);
}

async function inputOf(page: Page, cli: Workspace) {
  await download(page, 'inputs', cli);
  return cli.readTensor('x.npy');
}

function isInSight(page: Page, selector: string): Promise<boolean> {
  return page.locator(selector).evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight + 1 && bottom > top;
  });
}

describe.runIf(process.env.TWINFER_FULL === '1')('in the playground', () => {
  const openPage = serveExample('playground');
  const openPlayground = async () => {
    const page = await openPage();
    await settled(page);
    return page;
  };

  test("a photo gets the CLI's bits, in any layout and type", async ({ cli }) => {
    const page = await openPlayground();
    for (const [input, choices, words] of [
      [{ shape: [1, 3, 9, 7] }, { 'Pixel values': '0 to 255' }, '--scale 255'],
      [{ shape: [1, 9, 9, 3], type: 'uint8' }, { Fit: 'letterbox' }, '--letterbox'],
      [{ shape: [1, 1, 6, 6] }, { Fit: 'crop' }, '--crop 1'],
      [
        { shape: ['n', 3, 8, 8], type: 'float16' },
        { 'Pixel values': 'ImageNet' },
        '--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225',
      ],
    ] as const) {
      await drop(page, {
        'model.onnx': buildModel(copying({ name: 'x', ...input })),
        'colour.png': COLOUR,
      });
      for (const [label, option] of Object.entries(choices)) await choose(page, label, option);
      expect(await texts(page, '#input-note code')).toEqual([words]);
      expect(await inputOf(page, cli)).toEqual(
        received(cli, input, `"$FILES"/colour.png ${words}`),
      );
    }
  });

  test('nothing that the user gave is lost', async ({ cli }) => {
    const page = await openPlayground();
    const grey = (level: number) => writePng(plain(8, 8, [level, level, level]));
    await drop(page, { 'model.onnx': buildModel(FILTER), 'a.png': grey(10), 'b.png': grey(200) });
    await choose(page, 'Pixel values', '0 to 255');
    await page.getByRole('button', { name: 'b.png' }).click();
    await page.getByText('From b.png.').waitFor();
    await type(page, 'width', '5');
    await type(page, 'height', '4');
    expect(await inputOf(page, cli)).toEqual(floats([1, 3, 4, 5], Array<number>(60).fill(200)));

    // Both photos calibrate, with the options in use.
    await quantize(page);
    expect(await texts(page, '#quantized .basis')).toEqual([
      expect.stringMatching(/2 samples.*0 to 255. --scale 255/),
    ]);
    await page.uncheck('#reproducible');
    await settled(page);
    await download(page, 'quantized', cli);
    cli.writeModel(FILTER);
    cli.output('mkdir photos');
    cli.write('photos/a.png', grey(10));
    cli.write('photos/b.png', grey(200));
    cli.output(
      'twinfer quantize model.onnx --samples photos --resize 5x4 --scale 255 -o native.onnx --quiet',
    );
    expect(cli.read('model.quantized.onnx').equals(cli.read('native.onnx'))).toBe(true);

    // A report goes with its samples, and with their options.
    await page.setInputFiles('#sample-files', `${FILES}/colour.png`);
    expect(await texts(page, '#quantized .basis')).toEqual([]);
    await quantize(page);
    await page.check('#reproducible');
    await settled(page);
    expect(await texts(page, '#sample-note, #quantized .basis')).toEqual(
      Array(2).fill(expect.stringContaining('"colour.png"')),
    );
    await choose(page, 'Pixel values', 'ImageNet');
    expect(await texts(page, '#quantized .basis')).toEqual([]);
  });

  test('a file that cannot be used is named, and costs none of the others', async () => {
    const page = await openPlayground();
    await drop(page, { 'model.onnx': buildModel(FILTER) });
    const junk = Buffer.from('junk');
    await drop(page, { 'a.heic': junk, 'b.png': COLOUR, 'c.png': COLOUR, 'Thumbs.db': junk });
    expect(await texts(page, '.problem')).toEqual([
      expect.stringMatching(/"a.heic".*HEIC.*"Thumbs.db"/s),
    ]);
    expect(await texts(page, '#samples [aria-pressed]')).toEqual(['b.png', 'c.png']);
  });

  test('one .npy file for each input is one sample', async ({ cli }) => {
    const page = await openPlayground();
    const inputs = ['a', 'b'].map((name) => ({ name, shape: [1, 2] }));
    await drop(page, {
      'model.onnx': buildModel({
        inputs,
        outputs: [{ name: 'y' }],
        nodes: [{ op: 'Add', inputs: ['a', 'b'], outputs: ['y'] }],
      }),
    });
    const names = ['a.npy', 'b.npy', 'a_2.npy', 'b_2.npy'];
    for (const name of names) cli.writeTensor(name, floats([1, 2], [1, 2]));
    for (const [count, note] of [
      [2, 'on 1 sample,'],
      [4, 'on 2 samples,'],
    ] as const) {
      await page.setInputFiles(
        '#sample-files',
        names.slice(0, count).map((name) => cli.path(name)),
      );
      expect(await texts(page, '#sample-note')).toEqual([expect.stringContaining(note)]);
    }
  });

  test('any tensor has readable numbers, and a file', async ({ cli }) => {
    const page = await openPlayground();
    const y = floats(
      [1, 512, 3],
      Array.from({ length: 1536 }, (_, i) => i / 4),
    );
    await drop(page, { 'model.onnx': buildModel(giving({ y })) });
    await page.getByLabel('Next page').click();
    expect(await texts(page, '#outputs tr:first-child > *')).toEqual([
      '[0,12,0]',
      '9',
      '9.25',
      '9.5',
    ]);
    await download(page, 'outputs', cli);
    expect(cli.readTensor('y.npy')).toEqual(y);
  });

  test("YOLO's and BlazeFace's boxes lie on the face", async ({ cli }) => {
    const page = await openPlayground();
    const face = JSON.parse(readFileSync(`${RECIPES}/yolo_box.json`, 'utf8'));
    const gapFromFace = async () => {
      const photo = (await page.locator('.photo').boundingBox())!;
      const { x, y, width, height } = (await page.locator('.box').boundingBox())!;
      const shown = [x - photo.x, y - photo.y, x + width - photo.x, y + height - photo.y];
      return Math.max(
        ...['left', 'top', 'right', 'bottom'].map((side, i) =>
          Math.abs((shown[i]! * 512) / photo.width - face[side]),
        ),
      );
    };
    await open(page, `${RECIPES}/yolo.onnx`, `${RECIPES}/portrait.jpg`);
    await choose(page, 'Fit', 'letterbox');
    await type(page, 'width', '320');
    await type(page, 'height', '320');
    expect(await gapFromFace()).toBeLessThan(1);
    expect(await texts(page, '.box')).toEqual([`FACE_FEMALE ${Math.round(100 * face.score)}%`]);
    await download(page, 'outputs', cli);
    expect(readPng(cli.read('boxes.png'))).toMatchObject({ width: 512, height: 360 });

    // The photo stays for the next model.
    await open(page, fetchedModel('blazeface').model);
    await choose(page, 'Fit', 'letterbox');
    await choose(page, 'Pixel values', '−1 to 1');
    expect(await gapFromFace()).toBeLessThan(10);
  });

  test("PP-OCR's mask is the CLI's, and its text is read", async ({ cli }) => {
    const page = await openPlayground();
    const detector = fetchedModel('ppocr-det').model;
    await open(page, detector, `${RECIPES}/page.png`);
    await choose(page, 'Read as', 'picture mask');
    await download(page, 'outputs', cli);
    cli.output(
      `twinfer run '${detector}' --input '${RECIPES}/page.png' --resize 224 --reproducible --as mask --overlay native.png`,
    );
    const [shown, native] = ['overlay.png', 'native.png'].map((name) => {
      const { width, height, at } = readPng(cli.read(name));
      return Array.from({ length: width * height }, (_, i) =>
        at(i % width, Math.floor(i / width)).slice(0, 3),
      ).join();
    });
    expect(shown === native).toBe(true);

    await open(page, fetchedModel('ppocr-rec').model, `${RECIPES}/line.png`, `${RECIPES}/keys.txt`);
    await choose(page, 'Pixel values', '−1 to 1');
    await choose(page, 'Read as', 'text');
    expect(await texts(page, '.transcript')).toEqual(['Region-based segmentation']);
  });

  test('a recording goes in, and a sound comes out', async ({ cli }) => {
    const page = await openPlayground();
    const model = buildModel({
      ...copying({ name: 'x', shape: [1, 'samples'] }),
      properties: { sample_rate: '8000' },
    });
    await drop(page, {
      'model.onnx': model,
      'tone.wav': wav(Array<number>(1600).fill(0.5), 16000),
    });
    await choose(page, 'Read as', 'sound');
    await download(page, 'outputs', cli);
    const { dims, data } = received(cli, {}, 'sound.wav --sample-rate 8000');
    expect([dims, data[400]]).toEqual([[1, 800], expect.closeTo(0.5, 2)]);
  });

  test('Silero opens, blames made-up inputs, and hears a sentence, on a phone', async () => {
    const page = await openPlayground();
    await page.setViewportSize(PHONE);
    await open(page, fetchedModel('silero-v5').model);
    expect(await texts(page, '.problem')).toEqual([]);
    expect(await texts(page, '#timing .label small')).toContainEqual(
      expect.stringMatching(/^LSTM/),
    );
    expect(await figure(page, 'memory', 'Arena')).toMatch(/kB/);
    const isCut = (labels: Element[]) =>
      labels.some((label) => label.scrollWidth > label.clientWidth);
    expect(await page.locator('#timing .tail').evaluateAll(isCut)).toBe(false);
    await page.locator('.arena').dispatchEvent('click', { clientX: 0, clientY: 0 });
    expect(await texts(page, '#memory figcaption')).toEqual([
      expect.stringMatching(/B, layers \d+ to \d+$/),
    ]);
    expect(await isInSight(page, '#memory figcaption')).toBe(true);

    await drop(page, { 'broken.npy': Uint8Array.of(1) });
    expect(await isInSight(page, '#status .problem')).toBe(true);
    await type(page, 'input[1]', '32');
    expect(await texts(page, '.problem')).toEqual([
      expect.stringMatching(/^The model cannot run on the made-up values of "input"/),
    ]);
    expect(await isInSight(page, '.pointer')).toBe(true);
    await page.click('.pointer');
    expect(await isInSight(page, '.problem')).toBe(true);
    await page.locator('.pointer').waitFor({ state: 'detached' });
    await type(page, 'input[1]', '256');
    await type(page, 'sr =', '8000');
    expect(await texts(page, '#timing bdi')).toContainEqual(expect.stringContaining('else_branch'));
    await type(page, 'sr =', '16000');

    await page.setInputFiles('#input-files', `${RECIPES}/speech.wav`);
    await page.locator('#outputs polyline').waitFor();
    await type(page, 'Context', '64');
    const points = (await page.locator('#outputs polyline').getAttribute('points'))!.split(' ');
    const spoken = points
      .map((point) => point.split(',').map(Number))
      .filter(([, y]) => y! < 0.5)
      .map(([x]) => x! * 0.032);
    // It is three seconds long, after one of silence.
    expect([spoken[0], spoken.at(-1)]).toEqual([expect.closeTo(1, 0), expect.closeTo(4, 0)]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  });
});
