// The benchmark's figures as text.
import type { TracedStep } from 'twinfer/experimental';

import type { Result } from './race.ts';

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** The first `textColumns` columns are flush left, and the others flush right. */
function table(rows: string[][], textColumns: number): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const pad = (cell: string, column: number) =>
    column < textColumns ? cell.padEnd(widthOf(column)) : cell.padStart(widthOf(column));
  return rows.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export function raceTable(results: Map<string, Result>): string {
  const ratioOf = (result: Result) => result.onnxruntimeMs / result.twinferMs;
  const logRatios = [...results.values()].map((result) => Math.log(ratioOf(result)));
  const rows = [...results].map(([model, result]) => [
    model,
    result.twinferMs.toFixed(2),
    result.onnxruntimeMs.toFixed(2),
    `${ratioOf(result).toFixed(2)}×`,
    result.difference.toExponential(1),
  ]);
  const mean = ['geometric mean', '', '', `${Math.exp(sum(logRatios) / results.size).toFixed(2)}×`];
  return table(
    [['model', 'twinfer ms', 'onnxruntime ms', 'ratio', 'difference'], ...rows, mean],
    1,
  );
}

export function stepTables(steps: TracedStep[]): string {
  const timeOf = (some: TracedStep[]) => sum(some.map((step) => step.milliseconds));
  const cells = (some: TracedStep[]) => [
    timeOf(some).toFixed(3),
    `${((100 * timeOf(some)) / timeOf(steps)).toFixed(1)}%`,
  ];
  const stepRows = steps.map((step) => [step.node, step.op, step.shape, ...cells([step])]);
  const operatorRows = [...new Set(steps.map((step) => step.op))]
    .map((op) => ({ op, some: steps.filter((step) => step.op === op) }))
    .sort((a, b) => timeOf(b.some) - timeOf(a.some))
    .concat({ op: 'total', some: steps })
    .map(({ op, some }) => [op, String(some.length), ...cells(some)]);
  return [
    table([['node', 'op', 'shape', 'ms', 'share'], ...stepRows], 3),
    table([['op', 'steps', 'ms', 'share'], ...operatorRows], 1),
  ].join('\n\n');
}
