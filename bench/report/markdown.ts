// The results as Markdown, padded so that it also reads well in a terminal.
import { milliseconds, ratio, summaryRows } from './figures.ts';
import {
  fastestPeer,
  groupOf,
  isRace,
  ratioOf,
  type Race,
  type Section,
  type Table,
} from './results.ts';

const ratiosOf = ({ results }: Race) =>
  results.map((result) => ({ group: groupOf(result), value: ratioOf(result) }));

function tableOf(race: Race): Table {
  const rivals = Object.keys(race.results[0]?.rivals ?? {}).sort();
  const cellOf = (time: number | string = '') =>
    typeof time === 'number' ? milliseconds(time) : time;
  const rows = race.results.map((result) => [
    ...[result.model, milliseconds(result.twinfer), milliseconds(result.onnxruntime)],
    ...rivals.map((name) => cellOf(result.rivals?.[name])),
    ...[ratio(ratioOf(result)), result.outputs],
  ]);
  return {
    ...race,
    columns: [
      'Model',
      'twinfer, ms',
      ...['onnxruntime', ...rivals].map((name) => `${name}, ms`),
      'Ratio',
      'Outputs',
    ],
    rows: [...rows, ...summaryRows(ratiosOf(race), 2 + rivals.length)],
  };
}

/** Several races side by side, with a column for each. */
export function overview(races: Race[]): Table {
  const cellsByRace = races.map((race) => {
    const cells = race.results.map((result) => {
      const times = `${milliseconds(result.twinfer)} / ${milliseconds(fastestPeer(result))}`;
      return [result.model, `**${ratio(ratioOf(result))}** (${times})`];
    });
    return new Map([...cells, ...summaryRows(ratiosOf(race), 0)] as [string, string][]);
  });
  const models = races.flatMap(({ results }) => results.map(({ model }) => model));
  const labels = new Set([...models, ...cellsByRace.flatMap((cells) => [...cells.keys()])]);
  return {
    title: 'The races',
    note: 'Ratios, with milliseconds as twinfer / its fastest peer',
    columns: ['Model', ...races.map(({ title }) => title.replace('Race: ', ''))],
    rows: [...labels].map((label) => [label, ...cellsByRace.map((of) => of.get(label) ?? '')]),
  };
}

/** A name from a model's file may hold what would end a cell, or steer a terminal. */
const asText = (cell: string) => cell.replace(/[|<\\]/g, '\\$&').replace(/\p{Cc}/gu, '\ufffd');

export function markdownOf(section: Section): string {
  const { title, note, columns, rows } = isRace(section) ? tableOf(section) : section;
  const grid = [columns, ...rows].map((row) => columns.map((_, i) => asText(row[i] ?? '')));
  const widths = columns.map((_, i) => Math.max(3, ...grid.map((row) => row[i]?.length ?? 0)));
  const lineOf = (row: string[]) =>
    `| ${row.map((cell, i) => cell[i === 0 ? 'padEnd' : 'padStart'](widths[i] ?? 0)).join(' | ')} |`;
  const rule = widths.map((width, i) => (i === 0 ? '-' : ':').padStart(width, '-'));
  const [head = [], ...body] = grid;
  const lines = [head, rule, ...body].map(lineOf);
  return [`### ${asText(title)}`, '', `${note}.`, '', ...lines, ''].join('\n');
}
