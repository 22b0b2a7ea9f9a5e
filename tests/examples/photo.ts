import type { Page } from 'playwright-core';

import { fetchedModel, sampleInputs } from '../../harness/fetched_models.ts';

/** The cup of espresso that ResNet-18 is tested on, as a PNG file between two black margins. */
export async function espressoPhoto(page: Page) {
  const planes = sampleInputs(fetchedModel('resnet18'), 'row').image!.data as Float32Array;
  const url = await page.evaluate((planes) => {
    const [mean, deviation] = [
      [0.485, 0.456, 0.406],
      [0.229, 0.224, 0.225],
    ];
    const image = new ImageData(224, 224);
    image.data.fill(255);
    planes.forEach((value, index) => {
      const [channel, pixel] = [Math.floor(index / 224 ** 2), index % 224 ** 2];
      image.data[4 * pixel + channel] = 255 * (value * deviation[channel]! + mean[channel]!);
    });
    const canvas = Object.assign(document.createElement('canvas'), { width: 324, height: 224 });
    canvas.getContext('2d', { alpha: false })!.putImageData(image, 50, 0);
    return canvas.toDataURL();
  }, planes);
  const buffer = Buffer.from(url.split(',')[1]!, 'base64');
  return { name: 'espresso.png', mimeType: 'image/png', buffer };
}
