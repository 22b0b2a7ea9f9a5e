// A tutorial's page: ort.min.js from a CDN, and pictures to tensors and back.
import path from 'node:path';

import type { Browser, Page } from 'playwright-core';
import { beforeAll, describe, expect, test } from 'vitest';

import { launchChromium } from '../../harness/chromium.ts';
import { serve, type Server } from '../../harness/server.ts';
import { SUM_AND_PRODUCT } from '../web/support/models.ts';
import { CHECKOUT } from './app_folder.ts';
import { watchPage } from './watched_page.ts';

const RUN = `(async () => {
  const session = await ort.InferenceSession.create(location.origin + '/model.onnx');
  const [a, b] = [new ort.Tensor('float32', [1, 2], [1, 2]), new ort.Tensor('float32', [10, 100])];
  return [...(await session.run({ a, b })).sum.cpuData];
})()`;

const PICTURE = `
  const pixels = Uint8ClampedArray.from({ length: 24 }, (_, at) => (at % 4 === 3 ? 255 : 10 * at));
  const imageData = new ImageData(pixels, 3, 2);
  const canvas = Object.assign(document.createElement('canvas'), { width: 3, height: 2 });
  canvas.getContext('2d').putImageData(imageData, 0, 0);
  const url = canvas.toDataURL();
  const element = Object.assign(new Image(), { src: url });
  await element.decode();
  const bitmap = await createImageBitmap(imageData);
  const from = (...given) => ort.Tensor.fromImage(...given);
  const plain = ({ type, dims, data }) => ({ type, dims, data: [...data] });
  const norm = { mean: [2, 4, 8], bias: [1, 2, 3] };`;

describe.runIf(process.env.TWINFER_FULL === '1')('ort.min.js', () => {
  let browser: Browser;
  let [site, cdn]: Server[] = [];
  beforeAll(async () => {
    const folders = {
      '/twinfer': path.join(CHECKOUT, 'dist'),
      '/onnxruntime': path.join(CHECKOUT, 'node_modules/onnxruntime-web/dist'),
    };
    cdn = await serve(folders, {}, { 'Access-Control-Allow-Origin': '*' });
    const script = (library: string) => `${cdn!.origin}/${library}/ort.min.js`;
    const page = (library: string) =>
      `<!doctype html><link rel="icon" href="data:,"><script src="${script(library)}"></script>`;
    site = await serve(
      {},
      {
        '/twinfer': page('twinfer'),
        '/onnxruntime': page('onnxruntime'),
        '/model.onnx': SUM_AND_PRODUCT,
        '/worker.js': `importScripts('${script('twinfer')}'); ${RUN}.catch(String).then(postMessage);`,
      },
    );
    browser = await launchChromium();
    return () => Promise.all([browser.close(), site!.close(), cdn!.close()]);
  });

  const open = (library: string) => watchPage(browser, `${site!.origin}/${library}`, [cdn!.origin]);
  const withPicture = (page: Page, body: string) =>
    page.evaluate(`(async () => { ${PICTURE} return ${body}; })()`);

  test('runs a model in the page, and in a classic worker', async () => {
    const { page, complaints } = await open('twinfer');
    expect(await page.evaluate(RUN)).toEqual([11, 102]);
    const inWorker =
      "new Promise((end) => (new Worker('/worker.js').onmessage = (e) => end(e.data)))";
    expect(await page.evaluate(inWorker)).toEqual([11, 102]);
    expect(complaints).toEqual([]);
  });

  test('converts pictures as onnxruntime-web does', async () => {
    const conversions = `[
      plain(await from(imageData)),
      plain(await from(imageData, { norm, tensorFormat: 'BGR' })),
      plain(await from(element)),
      plain(await from(url)),
      plain(await from(bitmap, { tensorFormat: 'RGBA' })),
      [...(await from(imageData)).toImageData().data],
      [...(await from(imageData)).toImageData({ format: 'RGB', norm: { mean: 100, bias: -1 } }).data],
      plain(await from((await from(imageData)).toDataURL())),
    ]`;
    const [ours, theirs] = [await open('twinfer'), await open('onnxruntime')];
    expect(await withPicture(ours.page, conversions)).toEqual(
      await withPicture(theirs.page, conversions),
    );
  });

  test('resizes, and keeps bytes with their channels last', async () => {
    const { page } = await open('twinfer');
    const resized = '(await from(url, { resizedWidth: 6, resizedHeight: 5 })).dims';
    expect(await withPicture(page, resized)).toEqual([1, 3, 5, 6]);
    const bytes = "(await from(imageData, { dataType: 'uint8', tensorLayout: 'NHWC' }))";
    const pixels = Array.from({ length: 24 }, (_, at) => (at % 4 === 3 ? 255 : 10 * at));
    expect(await withPicture(page, `plain(${bytes})`)).toEqual({
      type: 'uint8',
      dims: [1, 2, 3, 3],
      data: pixels.filter((_, at) => at % 4 !== 3),
    });
    const back = `[...${bytes}.toImageData({ tensorLayout: 'NHWC' }).data]`;
    expect(await withPicture(page, back)).toEqual(pixels);
  });
});
