// Shows a tensor's values in the way that suits its shape.
import type { Tensor } from 'twinfer';

import { barChart } from './bar_chart.ts';
import { element } from './elements.ts';
import { formatShape } from './formats.ts';

const MOST_BARS = 10;
const MOST_LISTED = 48;
const LONGEST_SIDE = 512;
const BLUE = [59, 130, 246];
const ORANGE = [240, 140, 20];

type Values = ArrayLike<number | bigint>;

function rangeOf(values: Values, count: number): [least: number, most: number] {
  let [least, most] = [Infinity, -Infinity];
  for (let index = 0; index < count; index++) {
    const value = Number(values[index]);
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  return [least, most];
}

/** All the values of a short vector, or the largest of a long one. */
function scores(data: Values): HTMLElement {
  const all = Array.from(data, (value, index) => ({ index, value: Number(value) }));
  const isLong = all.length > MOST_BARS;
  const shown = isLong ? all.sort((a, b) => b.value - a.value).slice(0, MOST_BARS) : all;
  const [least, most] = rangeOf(data, data.length);
  const floor = Math.min(least, 0);
  const chart = barChart(
    shown.map(({ index, value }) => ({
      label: String(index),
      length: (value - floor) / (most - floor) || 0,
      value: value.toFixed(4),
      color: value === most ? '' : 'var(--series-rest)',
    })),
  );
  chart.classList.add('scores');
  return isLong ? captioned(chart, `The ${MOST_BARS} largest, with their indices`) : chart;
}

function captioned(view: HTMLElement, caption: string): HTMLElement {
  return element('figure', view, element('figcaption', caption));
}

/** Blue above zero and orange below. A few outliers do not wash out the rest. */
function heatScale(values: Values, count: number): (value: number) => number[] {
  let squares = 0;
  for (let index = 0; index < count; index++) squares += Number(values[index]) ** 2 || 0;
  const full = Math.min(
    3 * Math.sqrt(squares / count),
    Math.max(...rangeOf(values, count).map(Math.abs)),
  );
  return (value) => [...(value < 0 ? ORANGE : BLUE), (255 * Math.abs(value)) / full];
}

/** The first plane of the last two axes, or the first three in color. */
function picture({ data, dims }: Tensor): HTMLElement {
  const [height, width] = dims.slice(-2) as [number, number];
  const isColor = dims.length === 4 && dims[1] === 3;
  const planeSize = height * width;
  const [least, most] = rangeOf(data, isColor ? 3 * planeSize : planeSize);
  const heat = heatScale(data, planeSize);
  const image = new ImageData(Math.min(width, LONGEST_SIDE), Math.min(height, LONGEST_SIDE));
  for (let pixel = 0; pixel < image.width * image.height; pixel++) {
    const row = Math.floor((Math.floor(pixel / image.width) * height) / image.height);
    const column = Math.floor(((pixel % image.width) * width) / image.width);
    const valueIn = (plane: number) => Number(data[plane * planeSize + row * width + column]);
    const level = (plane: number) => (255 * (valueIn(plane) - least)) / (most - least);
    image.data.set(isColor ? [level(0), level(1), level(2), 255] : heat(valueIn(0)), 4 * pixel);
  }
  const canvas = element('canvas.picture');
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.classList.toggle('wide', width > 2 * height);
  canvas.getContext('2d')!.putImageData(image, 0, 0);
  const part = data.length > (isColor ? 3 : 1) * planeSize ? 'The first plane, from' : 'From';
  return captioned(canvas, `${part} ${shortened(least)} to ${shortened(most)}`);
}

function shortened(value: number | bigint): string {
  return String(Number.isInteger(Number(value)) ? value : Number(Number(value).toPrecision(3)));
}

function listing(data: Values): HTMLElement {
  const first = Array.from({ length: Math.min(data.length, MOST_LISTED) }, (_, i) => data[i]!);
  const rest = data.length > MOST_LISTED ? ' …' : '';
  return element('p.listing', first.map(shortened).join(' ') + rest);
}

function valuesView(tensor: Tensor): HTMLElement {
  const { type, data, dims, size } = tensor;
  // These arrays hold bits, not values.
  if (type.endsWith('int4') || (type.endsWith('float16') && data instanceof Uint16Array)) {
    return element('p.note', `The page does not show ${type} values.`);
  }
  if (!type.startsWith('float') || size <= 1) return listing(data);
  if (dims.includes(size)) return size <= 2 ** 16 ? scores(data) : listing(data);
  return picture(tensor);
}

export function tensorViews(tensors: Readonly<Record<string, Tensor>>): HTMLElement[] {
  return Object.entries(tensors).map(([name, tensor]) => {
    const kind = element('small', `${tensor.type} ${formatShape(tensor.dims)}`);
    return element(
      'div.tensor',
      element('h3', element('bdi', name), ' ', kind),
      valuesView(tensor),
    );
  });
}
