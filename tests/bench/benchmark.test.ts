// What the benchmark does with its figures. Nothing here is timed.
import { fileURLToPath } from 'node:url';

import { describe, expect, test } from 'vitest';

import { checkFloat, checkInt8 } from '../../bench/agreement.ts';
import { drawChart } from '../../bench/report/chart.ts';
import { markdownOf } from '../../bench/report/markdown.ts';
import { isRace, mergeResults, readResults } from '../../bench/report/results.ts';
import { alternate } from '../../bench/turns.ts';
import { floats } from '../web/support/models.ts';

const output = (...values: number[]) => ({ y: floats(values) });

describe('the check of outputs', () => {
  test('allows float outputs a thousandth of the largest', () => {
    expect(checkFloat(output(100, 0.05), output(100, 0))).toBe('5e-4 apart');
    expect(() => checkFloat(output(100, 0.2), output(100, 0))).toThrow('differs');
    expect(() => checkFloat(output(100, NaN), output(100, 0))).toThrow('NaN');
    expect(() => checkFloat(output(100), output(100, 0))).toThrow('not float32 [2]');
  });

  test('allows int8 outputs to differ, but not to be much further from float', () => {
    const [float, peer] = [output(100, 0), output(100, 4)];
    expect(checkInt8(output(100, -5), peer, float)).toBe('5.0% / 4.0% from float');
    expect(() => checkInt8(output(100, 7), peer, float)).toThrow('7.0% / 4.0%');
    expect(() => checkInt8(output(100, NaN), peer, float)).toThrow('NaN');
  });
});

test('turns alternate, and each side keeps its best', async () => {
  const times = [5, 9, 3, 8, 4, 10];
  const turn = () => Promise.resolve(times.shift() ?? NaN);
  expect(await alternate({ a: turn, b: turn }, { rounds: 3, seconds: 1 })).toEqual({ a: 3, b: 8 });
});

describe('results in format 1', () => {
  const stored = readResults(fileURLToPath(new URL('./results_format_1.json', import.meta.url)));
  const races = stored.sections.filter(isRace);

  test('give a table with a mean and a least ratio for each kind', () => {
    const table = races.map(markdownOf).join();
    expect(table).toMatch(/Float, geometric mean[ |]+2\.00×/);
    expect(table).toMatch(/Float, least[ |]+0\.50×/);
    expect(table).toMatch(/Int8, geometric mean[ |]+3\.00×/);
    expect(table).toContain('| a\\|\\<b> ');
  });

  test('give a chart that marks the loss', () => {
    const chart = drawChart(races, stored.machine);
    expect(chart.match(/(?<=loss">)[^<]+/g)).toEqual(['0.50×']);
    expect(chart).toContain('>a|&#60;b&#62;<');
  });

  test('take a later race on one model, but none from another machine', () => {
    const again = { model: 'c', kind: 'float', twinfer: 7, onnxruntime: 7, outputs: '' } as const;
    const later = { ...stored, sections: races.map((race) => ({ ...race, results: [again] })) };
    const [merged] = mergeResults([stored, later]).sections.filter(isRace);
    expect(merged?.results.map(({ twinfer }) => twinfer)).toEqual([1, 7, 1]);
    expect(() => mergeResults([stored, { ...later, machine: 'another' }])).toThrow('from another');
  });
});
