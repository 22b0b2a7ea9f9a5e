import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { fetchedModel } from '../../harness/fetched_models.ts';
import { readNpy } from '../../harness/npy.ts';
import { serveExample } from './example_page.ts';
import { espressoPhoto } from './photo.ts';

describe.runIf(process.env.TWINFER_FULL === '1')('the photo classifier', () => {
  const openPage = serveExample('classify_photo');

  test("refuses a bad model, and then gives onnxruntime's answer", async () => {
    const { folder } = fetchedModel('resnet18');
    const page = await openPage();
    const classify = async (model: string) => {
      await page.setInputFiles('[name=model]', path.join(folder, model));
      await page.click('button');
      return page.locator('output', { hasNotText: 'Working' }).innerText();
    };
    await page.setInputFiles('[name=classes]', path.join(folder, 'classes.json'));
    await page.setInputFiles('[name=photo]', await espressoPhoto(page));

    expect(await classify('classes.json')).toMatch(/^Error: .*ONNX/);

    const [, name, percent] = /^(.+): ([\d.]+)%/.exec(await classify('model.onnx')) ?? [];
    const logits = readNpy(path.join(folder, 'samples/row/outputs/logits.npy')).data;
    const odds = Array.from(logits as Float32Array, Math.exp);
    expect(name).toBe('espresso');
    expect(Number(percent)).toBeCloseTo(
      (100 * Math.max(...odds)) / odds.reduce((a, b) => a + b),
      0,
    );
  });
});
