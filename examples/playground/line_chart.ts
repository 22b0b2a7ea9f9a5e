import { element } from './elements.ts';
import { formatNumber, rangeOf } from './formats.ts';

const MOST_POINTS = 600;
const SVG = 'http://www.w3.org/2000/svg';

/** Values over `seconds`. Where many share a point, it spans them all, as in a waveform. */
export function lineChart(values: Float32Array, seconds: number): HTMLElement {
  const [found, most] = rangeOf(values);
  const [least, top] = found >= 0 && most <= 1 ? [0, 1] : [found, most];
  const count = Math.min(values.length, MOST_POINTS);
  const height = (value: number) => 1 - ((value - least) / (top - least) || 0);
  const points = Array.from({ length: count }, (_, point) => {
    const [start, end] = [point, point + 1].map((at) => Math.floor((at * values.length) / count));
    return rangeOf(values.subarray(start, end)).map((value) => `${point + 0.5},${height(value)}`);
  });
  const line = document.createElementNS(SVG, 'polyline');
  line.setAttribute('points', points.flat().join(' '));
  const chart = document.createElementNS(SVG, 'svg');
  chart.setAttribute('viewBox', `0 -0.03 ${count} 1.06`);
  chart.setAttribute('preserveAspectRatio', 'none');
  chart.append(line);
  const marks = (...labels: string[]) => labels.map((label) => element('span', label));
  return element(
    'div.plan.line',
    element('div.axis.offsets', ...marks(formatNumber(top, 2), formatNumber(least, 2))),
    chart,
    element(
      'div.axis.steps',
      ...marks('0 s', `${(seconds / 2).toFixed(1)} s`, `${seconds.toFixed(1)} s`),
    ),
  );
}
