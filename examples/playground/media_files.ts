// Photos, recordings and labels in files. The browser decodes and encodes them.
import type { Pixels } from 'twinfer/experimental';

import { element } from './elements.ts';

export function isPhoto({ type, name }: File): boolean {
  return (
    type.startsWith('image/') || /\.(png|jpe?g|jfif|webp|bmp|gif|avif|hei[cf]|tiff?)$/i.test(name)
  );
}

export function isRecording({ type, name }: File): boolean {
  return type.startsWith('audio/') || /\.(wav|flac|mp3|ogg|opus|m4a)$/i.test(name);
}

export function holdsLabels({ name }: File): boolean {
  return /\.(txt|json|names)$/i.test(name);
}

function undecodable({ name }: File, advice: string): never {
  const format = /\.(\w+)$/.exec(name)?.[1]?.toUpperCase() ?? 'its format';
  throw new Error(`it is damaged, or this browser does not read ${format}; ${advice}`);
}

/** Upright, and without its color profile, as the CLI reads it. */
export async function readPixels(file: File): Promise<Pixels> {
  const bitmap = await createImageBitmap(file, { colorSpaceConversion: 'none' }).catch(() =>
    undecodable(file, 'try PNG or JPEG'),
  );
  const { width, height } = bitmap;
  const context = new OffscreenCanvas(width, height).getContext('2d', {
    willReadFrequently: true,
  })!;
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context.getImageData(0, 0, width, height);
}

/** The mean of the channels, at this rate. */
export async function readSamples(file: File, sampleRate: number): Promise<Float32Array> {
  const context = new OfflineAudioContext({ length: 1, sampleRate });
  const sound = await context
    .decodeAudioData(await file.arrayBuffer())
    .catch(() => undecodable(file, 'try WAV or FLAC'));
  const mean = new Float32Array(sound.length);
  for (let channel = 0; channel < sound.numberOfChannels; channel++) {
    sound.getChannelData(channel).forEach((sample, index) => {
      mean[index]! += sample / sound.numberOfChannels;
    });
  }
  return mean;
}

/** One on each line; or in JSON a list, each class's label, or each token's class. */
export async function readLabels(file: File): Promise<string[]> {
  const text = await file.text();
  if (!/\.json$/i.test(file.name)) return text.split(/\r?\n/).filter((line) => line !== '');
  const json = JSON.parse(text) as { id2label?: object };
  const entries: [string, unknown][] = Object.entries(json.id2label ?? json);
  const labels = entries.map(() => '');
  for (const [key, value] of entries) {
    const [index, label] =
      typeof value === 'number' ? [value, key] : [Number(key), [value].flat().at(-1)];
    if (!(index in labels) || typeof label !== 'string')
      throw new Error(`"${key}" is not a class with a label`);
    labels[index] = label;
  }
  return labels;
}

export function canvasOf({ width, height, data }: Pixels): HTMLCanvasElement {
  const canvas = Object.assign(element('canvas'), { width, height });
  const image = new ImageData(width, height);
  image.data.set(data);
  canvas.getContext('2d')!.putImageData(image, 0, 0);
  return canvas;
}

export function pngOf(pixels: Pixels): Promise<Blob> {
  return new Promise((resolve) => canvasOf(pixels).toBlob((blob) => resolve(blob!)));
}

/** No browser encodes WAV. */
export function wavOf(samples: Int16Array, channels: number, rate: number): Blob {
  const bytes = samples.byteLength;
  const format = [
    Uint16Array.of(1, channels),
    Uint32Array.of(rate, 2 * channels * rate),
    Uint16Array.of(2 * channels, 16),
  ];
  return new Blob(
    [
      'RIFF',
      Uint32Array.of(36 + bytes),
      'WAVEfmt ',
      Uint32Array.of(16),
      ...format,
      'data',
      Uint32Array.of(bytes),
      samples.slice(),
    ],
    { type: 'audio/wav' },
  );
}
