import { element } from './elements.ts';

/** On a phone, longer labels get a line of their own. */
const MOST_LETTERS_BESIDE = 22;

export interface Bar {
  label: string;
  /** Fainter text beside the label. */
  detail?: string;
  /** From 0 to 1. */
  length: number;
  value: string;
  color?: string;
}

/** A line may break after each slash of a name. */
function breakable(name: string): (Node | string)[] {
  return name.split(/(?<=\/)/).flatMap((part) => [part, element('wbr')]);
}

export function barChart(bars: readonly Bar[]): HTMLElement {
  const rows = bars.map(({ label, detail = '', length, value, color = '' }) => {
    const bar = element('span.bar');
    bar.style.width = `${100 * length}%`;
    bar.style.backgroundColor = color;
    const name = element(
      'span.label',
      element('span.tail', element('bdi', ...breakable(label))),
      element('small', detail),
    );
    name.title = `${label} ${detail}`;
    return element('li', name, element('span.track', bar), element('span.value', value));
  });
  const chart = element('ol.bars', ...rows);
  chart.classList.toggle(
    'long-labels',
    bars.some(({ label, detail = '' }) => label.length + detail.length > MOST_LETTERS_BESIDE),
  );
  return chart;
}
