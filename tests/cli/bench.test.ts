import { describe, expect } from 'vitest';

import { test } from './cli.ts';
import { floats, writeArithmetic } from './models.ts';

const TIME = expect.any(Number);

describe('twinfer bench', () => {
  test('reports the settings and times as JSON', ({ cli }) => {
    const options = '--isa portable --reproducible --threads 2 --runs 4 --warmup 0';
    const report = cli.json(`twinfer bench ${writeArithmetic(cli)} ${options}`);
    expect(report).toEqual({
      arithmetic: 'unfused',
      isa: 'portable',
      backend: 'cpu',
      threads: 2,
      memory: expect.objectContaining({ weight_bytes: 0, arena_bytes: 0 }),
      runs: 4,
      warmup: 0,
      load_ms: TIME,
      best_ms: TIME,
      median_ms: TIME,
    });
    expect(report.best_ms).toBeLessThanOrEqual(report.median_ms);
  });

  test('the median of one run is that run', ({ cli }) => {
    const report = cli.json(`twinfer bench ${writeArithmetic(cli)} --runs 1`);
    expect(report.median_ms).toBe(report.best_ms);
  });

  test('reads a count with a leading zero as decimal', ({ cli }) => {
    expect(cli.json(`twinfer bench ${writeArithmetic(cli)} --runs 010`).runs).toBe(10);
  });

  test('ends its text with a summary', ({ cli }) => {
    expect(cli.output(`twinfer bench ${writeArithmetic(cli)}`)).toMatch(
      /\nbest [\d.]+ ms, median [\d.]+ ms of 20 runs; loading took [\d.]+ ms\n$/,
    );
  });

  test('--layers times each step, and totals them by operator', ({ cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x', shape: [2, 2] }],
      outputs: [{ name: 'y' }],
      nodes: [
        { name: 'square', op: 'MatMul', inputs: ['x', 'x'], outputs: ['squared'] },
        { name: 'scale', op: 'Softmax', inputs: ['squared'], outputs: ['scaled'] },
        { name: 'mix', op: 'MatMul', inputs: ['x', 'scaled'], outputs: ['y'] },
      ],
    });
    cli.writeTensor('x.npy', floats([2, 2], [1, 2, 3, 4]));
    const line = 'twinfer bench model.onnx --input x=x.npy --backend reference --layers';

    const { steps, operators } = cli.json(line);
    expect(steps).toEqual([
      { node: 'square', op: 'MatMul', shape: '[2,2]', best_ms: TIME },
      { node: 'scale', op: 'Softmax', shape: '[2,2]', best_ms: TIME },
      { node: 'mix', op: 'MatMul', shape: '[2,2]', best_ms: TIME },
    ]);
    expect(operators).toEqual(
      [
        { op: 'MatMul', steps: 2, best_ms: steps[0].best_ms + steps[2].best_ms },
        { op: 'Softmax', steps: 1, best_ms: steps[1].best_ms },
      ].sort((first, second) => second.best_ms - first.best_ms),
    );

    const text = cli.output(line);
    expect(text).toMatch(/^ +[\d.]+ +[\d.]+ {2}Softmax {2}\[2,2\] {2}scale$/m);
    expect(text).toMatch(/^ +[\d.]+ +[\d.]+ +2 {2}MatMul$/m);
  });
});
