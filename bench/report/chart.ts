// The races as an SVG chart: a panel for each target, a row for each model, a bar for each race.
import { geometricMean } from './figures.ts';
import { groupOf, ratioOf, type Race } from './results.ts';

const MARGIN = 20;
const LABELS_WIDTH = 166;
const PANEL_WIDTH = 236;
/** Beside the longest bar, for its figure. */
const FIGURE_WIDTH = 56;
const BAR_HEIGHT = 11;
const ROW_GAP = 9;
const GROUP_GAP = 12;
const ROWS_TOP = 116;

// It paints its own background, since a page's theme need not be the system's.
const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --band: #f0f3f6; --first: #0969da; --other: #8ebef5; --loss: #cf222e }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --band: #1c222b; --first: #58a6ff; --other: #2a5a96; --loss: #ff7b72 }
  }
  text { font: 12px system-ui, sans-serif; fill: var(--ink) }
  .title { font-size: 16px } .title, .strong { font-weight: 600 } .faint { fill: var(--faint) }
  .figure { font-size: 10px } .loss { fill: var(--loss); font-weight: 600 }
  .paper { fill: var(--paper) } .band { fill: var(--band) } .even { fill: var(--ink) }
  .first { fill: var(--first) } .other { fill: var(--other) }
`;

interface Row {
  label: string;
  isMean: boolean;
  ratioIn(race: Race): number | undefined;
}

const distinct = <Value>(values: Value[]) => [...new Set(values)];
const escape = (words: string) => words.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const tenths = (value: number) => Math.round(10 * value) / 10;

const text = (x: number, y: number, words: string, style = '') =>
  `<text x="${tenths(x)}" y="${y}"${style && ` class="${style}"`}>${escape(words)}</text>`;
const box = (x: number, y: number, width: number, height: number, style: string) =>
  `<rect x="${tenths(x)}" y="${y}" width="${tenths(width)}" height="${height}" class="${style}"/>`;

/** The models of each group, and then their mean. */
function rowsOf(races: Race[]): Row[] {
  const all = races.flatMap(({ results }) => results);
  return distinct(all.map(groupOf)).flatMap((group) => {
    const models = distinct(
      all.filter((result) => groupOf(result) === group).map(({ model }) => model),
    );
    const rowOf = (label: string, members: string[], isMean: boolean): Row => ({
      label,
      isMean,
      ratioIn({ results }) {
        const ratios = results.filter(({ model }) => members.includes(model)).map(ratioOf);
        return ratios.length === members.length ? geometricMean(ratios) : undefined;
      },
    });
    const mean = rowOf(`Geometric mean, ${group.toLowerCase()}`, models, true);
    return [...models.map((model) => rowOf(model, [model], false)), mean];
  });
}

export function drawChart(races: Race[], machine: string): string {
  const places = distinct(races.map(({ place }) => place));
  const threadCounts = distinct(races.map(({ threads }) => threads)).sort((a, b) => a - b);
  const largest = Math.max(1, ...races.flatMap(({ results }) => results.map(ratioOf)));
  const scale = (PANEL_WIDTH - FIGURE_WIDTH) / largest;
  const leftOf = (place: string) => MARGIN + LABELS_WIDTH + PANEL_WIDTH * places.indexOf(place);
  const styleOf = (threads: number) => (threads === threadCounts[0] ? 'first' : 'other');
  const width = 2 * MARGIN + LABELS_WIDTH + PANEL_WIDTH * Math.max(places.length, 2);
  const rowHeight = BAR_HEIGHT * threadCounts.length + ROW_GAP;

  function bar(race: Race, row: Row, rowTop: number): string[] {
    const ratio = row.ratioIn(race);
    if (ratio === undefined) return [];
    const left = leftOf(race.place);
    const top = rowTop + ROW_GAP / 2 + BAR_HEIGHT * threadCounts.indexOf(race.threads);
    const style = `figure${ratio < 1 ? ' loss' : ''}${row.isMean ? ' strong' : ''}`;
    return [
      box(left, top, scale * ratio, BAR_HEIGHT - 1, styleOf(race.threads)),
      text(left + scale * Math.max(ratio, 1) + 5, top + 9, `${ratio.toFixed(2)}×`, style),
    ];
  }

  let bottom = ROWS_TOP;
  const body = rowsOf(races).flatMap((row) => {
    const top = bottom;
    bottom += rowHeight + (row.isMean ? GROUP_GAP : 0);
    return [
      ...(row.isMean ? [box(MARGIN - 8, top, width - 2 * MARGIN + 16, rowHeight, 'band')] : []),
      text(MARGIN, top + rowHeight / 2 + 4, row.label, row.isMean ? 'strong' : ''),
      ...races.flatMap((race) => bar(race, row, top)),
    ];
  });
  const panels = places.flatMap((place) => {
    const peer = races.find((race) => race.place === place)?.peer ?? '';
    return [
      text(leftOf(place), ROWS_TOP - 26, place, 'strong'),
      text(leftOf(place), ROWS_TOP - 10, `against ${peer}`, 'faint'),
      box(leftOf(place) + scale - 0.5, ROWS_TOP, 1, bottom - ROWS_TOP - GROUP_GAP, 'even'),
      text(leftOf(place) + scale - 7, bottom + 2, '1×', 'faint'),
    ];
  });
  const legend = threadCounts.flatMap((threads, index) => [
    box(MARGIN, 81 + 16 * index, 16, BAR_HEIGHT - 1, styleOf(threads)),
    text(MARGIN + 22, 90 + 16 * index, threads === 1 ? '1 thread' : `${threads} threads`, 'faint'),
  ]);
  const title = "twinfer's speed, as a multiple of its peers'";
  const height = bottom + MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" height="${height}" role="img">`,
    `<title>${title}</title>`,
    `<style>${STYLE}</style>`,
    box(0, 0, width, height, 'paper'),
    text(MARGIN, 34, title, 'title'),
    text(MARGIN, 54, `${machine}. A bar that ends before the line is a loss.`, 'faint'),
    ...[...legend, ...body, ...panels],
    '</svg>\n',
  ].join('\n');
}
