import { copyFileSync } from 'node:fs';
import path from 'node:path';

import { zipSync } from 'fflate';
import type { Page } from 'playwright-core';
import { describe, expect } from 'vitest';

import { fetchedModel } from '../../harness/fetched_models.ts';
import { buildModel } from '../../harness/onnx_builder.ts';
import { test, type Workspace } from '../native/cli/cli.ts';
import { SPLIT, splitModel } from '../web/support/split_model.ts';
import { serveExample } from './example_page.ts';
import { espressoPhoto } from './photo.ts';
import { download, drop, figure, settled, texts } from './playground_page.ts';

/** Strokes on the pad, each as x and y in turn, in hundredths of its side. */
const DRAWINGS = {
  0: [[50, 17, 34, 30, 30, 52, 36, 74, 50, 83, 65, 72, 70, 50, 65, 27, 50, 17]],
  // Small, and in a corner.
  7: [[8, 8, 28, 8, 15, 38]],
  4: [
    [50, 18, 28, 60, 72, 60],
    [60, 35, 58, 84],
  ],
};

async function likeliestIndex(page: Page): Promise<string | undefined> {
  const values = (await texts(page, '#outputs .value')).map(Number);
  return (await texts(page, '#outputs .label bdi'))[values.indexOf(Math.max(...values))];
}

async function draw(page: Page, strokes: number[][]): Promise<void> {
  await page.click('#clear-pad');
  const { x, y, width } = (await page.locator('#pad').boundingBox())!;
  for (const stroke of strokes) {
    for (let at = 0; at < stroke.length; at += 2) {
      await page.mouse.move(x + (stroke[at]! * width) / 100, y + (stroke[at + 1]! * width) / 100);
      if (at === 0) await page.mouse.down();
    }
    await page.mouse.up();
  }
  await settled(page);
}

/** Does as the page says: saves its files, and runs its command beside them. */
async function expectReproduced(page: Page, cli: Workspace): Promise<string[]> {
  await download(page, 'reproduction', cli);
  const shown = await texts(page, '.fingerprints dd');
  const { outputs } = cli.json((await texts(page, '#reproduction pre'))[0]!);
  expect(shown).toEqual(outputs.map(({ fingerprint }: { fingerprint: string }) => fingerprint));
  return shown;
}

describe.runIf(process.env.TWINFER_FULL === '1')('the playground', () => {
  const openPage = serveExample('playground');
  const openPlayground = async () => {
    const page = await openPage();
    await settled(page);
    return page;
  };

  test('shows the digits model as the CLI does', async ({ cli }) => {
    const page = await openPlayground();
    expect(await likeliestIndex(page)).toBe('2');
    await expectReproduced(page, cli);

    // As examples/digits/train.py writes it.
    expect(await figure(page, 'operators', 'Nodes')).toBe('9');
    expect(await figure(page, 'operators', 'Parameters')).toBe('6,090');
    expect((await texts(page, '#operators bdi')).sort().join()).toBe(
      'Conv,Flatten,Gemm,MaxPool,Relu,Softmax',
    );
    const { steps, memory } = cli.json('twinfer run digits.onnx --input image=image.npy --trace');
    expect((await texts(page, '#timing bdi')).sort()).toEqual(
      steps.map(({ node }: { node: string }) => node).sort(),
    );
    expect(await figure(page, 'memory', 'Arena')).toBe(
      `${(memory.arena_bytes / 1000).toFixed(2)} kB`,
    );

    const blocks = await page.locator('.block').all();
    const boxes = await Promise.all(blocks.map(async (block) => (await block.boundingBox())!));
    const overlap = (start: number, size: number, otherStart: number, otherSize: number) =>
      Math.min(start + size, otherStart + otherSize) - Math.max(start, otherStart) > 1;
    const clashes = boxes.filter((a) =>
      boxes.some(
        (b) =>
          a !== b && overlap(a.x, a.width, b.x, b.width) && overlap(a.y, a.height, b.y, b.height),
      ),
    );
    expect(boxes.length).toBeGreaterThan(3);
    expect(clashes).toEqual([]);
  });

  test('reads drawn digits, and the CLI repeats their bits', async ({ cli }) => {
    const page = await openPlayground();
    for (const [digit, strokes] of Object.entries(DRAWINGS)) {
      await draw(page, strokes);
      expect(await likeliestIndex(page)).toBe(digit);
      await expectReproduced(page, cli);
    }
    await page.uncheck('#reproducible');
    await settled(page);
    await expectReproduced(page, cli);
  });

  test("quantizes to the CLI's bytes, and runs the result", async ({ cli }) => {
    const page = await openPlayground();
    const float = await expectReproduced(page, cli);
    await page.selectOption('[name=schema]', 'symmetric');
    await page.click('#quantize .primary');
    await settled(page);
    expect((await texts(page, '#quantized bdi')).sort().join()).toBe(
      'convolved1,convolved2,logits',
    );

    expect((await texts(page, '#quantized .verdict')).join()).toMatch(/^good: /);
    await download(page, 'quantized', cli);
    cli.output('mkdir samples');
    copyFileSync('examples/digits/calibration.npy', cli.path('samples/digits.npy'));
    cli.output(
      'twinfer quantize --quiet digits.onnx --samples samples --schema symmetric -o native.onnx',
    );
    expect(cli.read('digits.quantized.onnx').equals(cli.read('native.onnx'))).toBe(true);

    await page.getByText('Run it here').click();
    await settled(page);
    expect(await likeliestIndex(page)).toBe('2');
    expect(await expectReproduced(page, cli)).not.toEqual(float);

    await page.click('#quantize .primary');
    await settled(page);
    expect(await texts(page, '#quantized .problem')).toEqual([expect.stringMatching(/already/)]);
  });

  test('names stay text, in the page and in the command', async ({ cli }) => {
    const markup = '<img src=x><b>bold</b>';
    const names = ['-x=$(echo no)', "it's `a` b\n\u001b[0m", 'Ünïcode/a:0', 'ünïcode\\A:0'];
    const model = buildModel({
      inputs: names.map((name) => ({ name, shape: [markup, 3] })),
      outputs: [{ name: markup }],
      nodes: [
        { op: 'Sum', name: `${markup} 1`, inputs: names, outputs: ['sum'] },
        { op: 'Softmax', name: `${markup} 2`, inputs: ['sum'], outputs: [markup] },
      ],
    });
    const page = await openPlayground();
    await drop(page, { "-my model's.onnx": model });
    expect(await texts(page, '#inputs h3 bdi')).toEqual(names);
    expect(await texts(page, '#outputs h3 bdi')).toEqual([markup]);
    expect(await texts(page, '#timing bdi')).toContain(`${markup} 2`);
    expect(await page.locator('img, b').count()).toBe(0);
    expect((await texts(page, '#reproduction pre'))[0]).not.toMatch(/\p{Cc}/u);
    await expectReproduced(page, cli);
  });

  test('takes a model with its external data and an input, all at once', async ({ cli }) => {
    const page = await openPlayground();
    cli.writeTensor('x.npy', SPLIT.feeds.x);
    await drop(page, {
      'scale.bin': SPLIT.scale,
      'split.ONNX': splitModel('scale.bin', 'shift.bin'),
      'shift.bin': SPLIT.shift,
      'x.npy': cli.read('x.npy'),
    });
    expect((await texts(page, '#outputs .value')).map(Number)).toEqual([...SPLIT.outputs.y.data]);
    await expectReproduced(page, cli);
  });

  test('takes several inputs from a .npz file, at sizes of its own', async ({ cli }) => {
    const model = buildModel({
      inputs: [
        { name: 'ids', type: 'int64', shape: ['length'] },
        { name: 'keep', type: 'bool', shape: ['length'] },
      ],
      outputs: [{ name: 'kept', type: 'int64' }],
      nodes: [{ op: 'Compress', inputs: ['ids', 'keep'], outputs: ['kept'] }],
    });
    const page = await openPlayground();
    await drop(page, { 'model.onnx': model });
    await page.getByLabel('length').fill('2');
    await page.keyboard.press('Enter');
    await settled(page);
    expect(await texts(page, '#outputs .listing')).toEqual(['1 1']);

    cli.writeTensor('ids.npy', { type: 'int64', dims: [3], data: BigInt64Array.of(7n, 8n, 9n) });
    cli.writeTensor('keep.npy', { type: 'bool', dims: [3], data: Uint8Array.of(1, 0, 1) });
    const archive = zipSync({ 'keep.npy': cli.read('keep.npy'), 'ids.npy': cli.read('ids.npy') });
    await drop(page, { 'sample.NPZ': archive });
    expect(await texts(page, '#outputs .listing')).toEqual(['7 9']);
    await expectReproduced(page, cli);
  });

  test('says what is wrong with a file, and carries on', async ({ cli }) => {
    const page = await openPlayground();
    const problemWith = async (files: Record<string, Uint8Array>) => {
      await drop(page, files);
      return (await texts(page, '.problem')).join();
    };
    const unsupported = buildModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'z' }],
      nodes: [
        { op: 'Sparkle', inputs: ['x'], outputs: ['y'] },
        { op: 'Glitter', inputs: ['y'], outputs: ['z'] },
      ],
    });
    const text = Buffer.from('not a model');
    cli.writeTensor('flat.npy', { type: 'float32', dims: [64], data: new Float32Array(64) });

    expect(await problemWith({ 'notes.onnx': text })).toMatch(/"notes.onnx".*ONNX/s);
    expect(await problemWith({ 'odd.onnx': unsupported })).toMatch(/Sparkle.*Glitter/s);
    expect(await problemWith({ 'image.npy': text })).toMatch(/cannot read "image.npy"/);
    expect(await likeliestIndex(page)).toBe('2');
    expect(await problemWith({ 'flat.npy': cli.read('flat.npy') })).toMatch(
      /\[64\].*\[batch,1,8,8\]/,
    );

    await draw(page, DRAWINGS[7]);
    expect(await texts(page, '.problem')).toEqual([]);
    expect(await likeliestIndex(page)).toBe('7');
    expect(await page.locator('.block').count()).toBeGreaterThan(0);
  });

  test('runs ResNet-18 on a photo, and fits a phone', async ({ cli }) => {
    const page = await openPlayground();
    await page.setViewportSize({ width: 360, height: 740 });
    await page.setInputFiles(
      '#model-files',
      path.join(fetchedModel('resnet18').folder, 'model.onnx'),
    );
    await settled(page);
    await page.setInputFiles('#input-files', await espressoPhoto(page));
    await page.getByText('From espresso.png').waitFor();
    await page.getByLabel('Pixel values').selectOption('ImageNet');
    await page.selectOption('[name=fit]', 'crop');
    await settled(page);
    expect(await likeliestIndex(page)).toBe('967');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await expectReproduced(page, cli);
  });
});
