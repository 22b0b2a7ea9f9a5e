// What a model found: boxes or a mask over the photo, a picture, text or sound.
import type {
  Box,
  DetectionOptions,
  NumberArray,
  PictureOptions,
  Pixels,
  PlacedPhoto,
  ValueRange,
} from 'twinfer/experimental';

import { captioned, downloadButton, element } from './elements.ts';
import { formatCount, formatPercent } from './formats.ts';
import { lineChart } from './line_chart.ts';
import { media } from './media.ts';
import { canvasOf, pngOf, wavOf } from './media_files.ts';

/** More captions than this would hide the photo. */
const MOST_CAPTIONS = 12;

function photoView(pixels: Pixels, ...over: HTMLElement[]): HTMLElement {
  const view = element('div.photo', canvasOf(pixels), ...over);
  view.style.setProperty('--proportions', String(pixels.width / pixels.height));
  return view;
}

export function boxesView(
  outputs: readonly NumberArray[],
  photo: PlacedPhoto,
  options: DetectionOptions,
): HTMLElement[] {
  const { boxes, pixels } = media.detect(outputs, photo, options);
  const labelOf = (box: Box) => options.labels?.[box.class] ?? `class ${box.class}`;
  const frames = boxes.map((box, rank) => {
    const { left, top, right, bottom, score, color } = box;
    const frame = element(
      'div.box',
      ...(rank < MOST_CAPTIONS
        ? [element('span', element('bdi', labelOf(box)), ` ${Math.round(100 * score)}%`)]
        : []),
    );
    const shares = [
      top / pixels.height,
      1 - right / pixels.width,
      1 - bottom / pixels.height,
      left / pixels.width,
    ];
    frame.style.inset = shares.map((share) => `${100 * share}%`).join(' ');
    frame.style.color = `rgb(${color.join()})`;
    frame.classList.toggle('at-top', shares[0]! < 0.08);
    frame.classList.toggle('at-right', shares[3]! > 0.65);
    return frame;
  });
  const rows = boxes.map((box) =>
    element(
      'tr',
      element('th', labelOf(box)),
      element('td', formatPercent(box.score)),
      ...[box.left, box.top, box.right, box.bottom].map((at) => element('td', at.toFixed(0))),
    ),
  );
  const headings = element(
    'thead',
    element(
      'tr',
      ...['', 'score', 'left', 'top', 'right', 'bottom'].map((text) => element('th', text)),
    ),
  );
  const listed = boxes.map(({ left, top, right, bottom, ...box }) => ({
    class: box.class,
    label: options.labels?.[box.class],
    score: box.score,
    left,
    top,
    right,
    bottom,
  }));
  const count = boxes.length === 1 ? '1 box' : `${formatCount(boxes.length)} boxes`;
  return [
    captioned(
      photoView(pixels, ...frames.reverse()),
      `${count}, in the photo's own ${pixels.width} × ${pixels.height} pixels`,
    ),
    ...(rows.length > 0
      ? [element('div.scroller.boxes', element('table', headings, element('tbody', ...rows)))]
      : []),
    element(
      'div.row',
      downloadButton('boxes.png', () =>
        pngOf(media.detect(outputs, photo, { ...options, drawsBoxes: true }).pixels),
      ),
      downloadButton('boxes.json', () => JSON.stringify(listed, undefined, 2)),
    ),
  ];
}

export function pictureView(
  output: NumberArray,
  photo: PlacedPhoto | undefined,
  options: PictureOptions & { as: string },
): HTMLElement[] {
  const alone = () => media.picture(output, photo?.placement, options);
  const over = photo && options.as !== 'image' ? media.overlay(output, photo, options) : undefined;
  return [
    captioned(
      photoView(over ?? alone()),
      `"${output.name}" as ${options.as === 'image' ? 'an image' : options.as === 'mask' ? 'a mask' : options.as}${over ? ', over the photo' : ''}`,
    ),
    element(
      'div.row',
      downloadButton(`${options.as}.png`, () => pngOf(alone())),
      ...(over ? [downloadButton('overlay.png', () => pngOf(over))] : []),
    ),
  ];
}

export function textView(
  outputs: readonly NumberArray[],
  vocabulary: readonly string[],
  blank: number | undefined,
): HTMLElement[] {
  if (vocabulary.length === 0)
    return [
      element('p.note', "Choose the model's vocabulary, with a token on each line or in JSON."),
    ];
  const scores = outputs.find(({ dims }) =>
    dims.some((size) => size >= vocabulary.length && size <= vocabulary.length + 2),
  );
  const text = media.decodeCtc(scores ?? outputs[0]!, vocabulary, blank).join('\n');
  return [
    element('p.transcript', text || '(no text)'),
    element(
      'div.row',
      downloadButton('text.txt', () => text),
    ),
  ];
}

let playing = '';

export function soundView(
  output: NumberArray,
  rate: number,
  range: ValueRange | undefined,
): HTMLElement[] {
  const { channels, samples } = media.sound(output, range);
  const wav = wavOf(samples, channels, rate);
  URL.revokeObjectURL(playing);
  playing = URL.createObjectURL(wav);
  return [
    lineChart(output.values, samples.length / channels / rate),
    element(
      'div.row',
      Object.assign(element('audio'), { controls: true, src: playing }),
      downloadButton('sound.wav', () => wav),
    ),
  ];
}
