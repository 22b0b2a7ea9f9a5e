// Shows any tensor as numbers, with a chart or a picture where its shape suits one.
import type { Tensor } from 'twinfer';
import type { PictureOptions } from 'twinfer/experimental';

import { barChart } from './bar_chart.ts';
import { plainFileName } from './command_line.ts';
import { captioned, downloadButton, element } from './elements.ts';
import type { Feeding } from './feeding.ts';
import { formatNumber, formatShape, rangeOf } from './formats.ts';
import { lineChart } from './line_chart.ts';
import { arraysOf, elementsOf, media } from './media.ts';
import { canvasOf } from './media_files.ts';
import { numberTable } from './number_table.ts';
import type { Sources } from './samples.ts';
import { hasNumpyType, toNpy } from './tensor_files.ts';

const MOST_BARS = 10;
const MOST_SCORES = 2 ** 16;
const MOST_LISTED = 48;
/** Anything narrower is a list of boxes or tokens. */
const MOST_ELONGATION = 20;

type Values = ArrayLike<number | bigint>;

/** All the values of a short vector, or the largest of a long one. */
function scores(data: Values, labels: readonly string[]): HTMLElement {
  const all = Array.from(data, (value, index) => ({ index, value: Number(value) }));
  const isLong = all.length > MOST_BARS;
  const shown = isLong ? all.sort((a, b) => b.value - a.value).slice(0, MOST_BARS) : all;
  const [least, most] = rangeOf(data);
  const floor = Math.min(least, 0);
  const chart = barChart(
    shown.map(({ index, value }) => ({
      label: String(index),
      detail: labels.length === data.length ? labels[index] : '',
      length: (value - floor) / (most - floor) || 0,
      value: value.toFixed(4),
      color: value === most ? '' : 'var(--series-rest)',
    })),
  );
  chart.classList.add('scores');
  return isLong ? captioned(chart, `The ${MOST_BARS} largest, with their indices`) : chart;
}

/** Nothing unless it has a grey or color image's shape. */
function thumbnail(
  name: string,
  tensor: Tensor,
  options?: PictureOptions,
): HTMLElement | undefined {
  const { dims } = tensor;
  const sides = dims.filter((size) => size > 4);
  const channels = tensor.size / (sides[0]! * sides[1]!);
  const isElongated = Math.max(...sides) > MOST_ELONGATION * Math.min(...sides);
  const hasChannelAxis = dims.length >= 4 || channels === 3;
  const isBatch = dims.length >= 4 && dims[0] !== 1;
  if (
    sides.length !== 2 ||
    ![1, 3].includes(channels) ||
    isBatch ||
    (!options && (isElongated || !hasChannelAxis))
  )
    return undefined;
  const [array] = arraysOf({ [name]: tensor });
  if (!media.describeOutputs([array!]).outputs[0]!.mayBePicture) return undefined;
  const range = rangeOf(array!.values);
  const canvas = canvasOf(
    media.picture(array!, undefined, { as: 'image', ...(options ?? { range }) }),
  );
  canvas.className = canvas.width > 2 * canvas.height ? 'picture wide' : 'picture';
  return captioned(canvas, `From ${formatNumber(range[0], 3)} to ${formatNumber(range[1], 3)}`);
}

/** The table is made when it is first opened. */
function numbersView(values: Values, dims: readonly number[], isOpen: boolean): HTMLElement {
  const details = element('details', element('summary', 'Numbers'));
  const fill = () => {
    if (details.open && details.children.length === 1) details.append(numberTable(values, dims));
  };
  Object.assign(details, { open: isOpen, ontoggle: fill });
  fill();
  return details;
}

interface Look {
  /** In place of the one that the shape suggests. */
  chart?: HTMLElement;
  labels?: readonly string[];
  /** Whether to show nothing until asked. */
  isFolded?: boolean;
}

function valuesViews(
  name: string,
  tensor: Tensor,
  { chart, labels = [], isFolded }: Look,
): HTMLElement[] {
  const { type, dims, size } = tensor;
  const values = elementsOf(tensor);
  if (!values) {
    const texts: unknown = tensor.data;
    return [
      Array.isArray(texts)
        ? element('p.listing', JSON.stringify(texts.slice(0, MOST_LISTED)))
        : element('p.note', `The page does not show ${type} values.`),
    ];
  }
  const isVector = size <= 1 || dims.includes(size);
  if (size <= 1 || (isVector && size <= MOST_LISTED && !type.includes('float'))) {
    return chart
      ? [chart]
      : [
          element(
            'p.listing',
            Array.from(values, (value) => formatNumber(value)).join(' ') || 'empty',
          ),
        ];
  }
  if (!isFolded) {
    chart ??=
      isVector && type.includes('float') && size <= MOST_SCORES
        ? scores(values, labels)
        : thumbnail(name, tensor);
  }
  return [...(chart ? [chart] : []), numbersView(values, dims, !chart && !isFolded)];
}

export function tensorView(name: string, tensor: Tensor, look: Look = {}): HTMLElement {
  const kind = element('small', `${tensor.type} ${formatShape(tensor.dims)}`);
  const heading = element('div.heading', element('h3', element('bdi', name), ' ', kind));
  if (hasNumpyType(tensor))
    heading.append(downloadButton(`${plainFileName(name)}.npy`, () => toNpy(tensor), '.npy'));
  return element('div.tensor', heading, ...valuesViews(name, tensor, look));
}

/** A photo is shown as the model sees it, and a recording whole. */
export function inputViews(
  { feeds, madeUp, settings, stream }: Feeding,
  sources: Sources,
): HTMLElement[] {
  return Object.entries(feeds).map(([name, tensor]) => {
    const source = sources.get(name);
    if (source?.kind === 'recording')
      return tensorView(name, tensor, {
        chart: lineChart(source.samples, source.samples.length / source.rate),
      });
    if (source?.kind === 'photo')
      return tensorView(name, tensor, {
        chart: thumbnail(name, tensor, { input: settings.image }),
      });
    const isGuess = madeUp.includes(name) || (stream !== undefined && !source);
    return tensorView(
      name,
      tensor,
      isGuess ? { chart: thumbnail(name, tensor), isFolded: true } : {},
    );
  });
}
