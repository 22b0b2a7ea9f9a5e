import { describe, expect } from 'vitest';

import { test } from './cli.ts';
import { copying, floats, writeArithmetic } from './models.ts';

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

  test('--layers gives each step its speed, and its share of the time and the peak', ({ cli }) => {
    const line = 'twinfer bench "$DIGITS"/digits.onnx --shape batch=2 --layers --runs 2';
    const { steps, peak_gops: peak } = cli.json(line);
    const products = steps.filter((step: { operations: number }) => step.operations > 0);
    const multiplyAdds = [64 * 16 * 9, 16 * 32 * 16 * 9, 128 * 10];
    expect(products).toMatchObject(multiplyAdds.map((count) => ({ operations: 2 * 2 * count })));
    for (const { operations, best_ms: time, gops, share_of_peak: share } of products) {
      expect(gops).toBeCloseTo(operations / time / 1e6);
      expect(share).toBeCloseTo(gops / peak.float32);
    }
    const shares: number[] = steps.map((step: { share_of_time: number }) => step.share_of_time);
    expect(shares.reduce((sum, share) => sum + share)).toBeCloseTo(1);
    expect(cli.output(line)).toMatch(/GFLOP\/s +% of peak\n.*\nthe peak is [\d.]+ .FLOP\/s/s);
  });
});

describe('made-up inputs', () => {
  const shapes = (report: { made_up: { name: string; shape: number[] }[] }) =>
    Object.fromEntries(report.made_up.map(({ name, shape }) => [name, shape]));

  test.for<[string, Record<string, number[]>]>([
    ['', { a: [1, 3], b: [3, 2] }],
    ['--shape batch=5', { a: [5, 3], b: [3, 2] }],
    ['--shape a=4x3 --shape b=[3,2]', { a: [4, 3], b: [3, 2] }],
    ['--input b=b.npy --shape 7,3', { a: [7, 3] }],
  ])('follow "%s"', ([words, expected], { cli }) => {
    writeArithmetic(cli);
    expect(shapes(cli.json(`twinfer bench model.onnx ${words}`))).toEqual(expected);
  });

  test.for<[(number | string)[], string]>([
    [['n', 3, 'h', 'w'], '[1,3,224,224]'],
    [['n', 'past_length + 1'], '[1,128]'],
    [['n', 3, 'past_length', 64], '[1,3,0,64]'],
    [['time', 'Batch_size', 4], '[1,1,4]'],
    [[2, '', 64], '[2,1,64]'],
  ])('fill %j as %s', ([shape, expected], { cli }) => {
    cli.writeModel(copying({ name: 'x', type: 'int64', shape }));
    expect(cli.output('twinfer bench model.onnx')).toContain(`made up x int64 ${expected}\n`);
  });

  test('are named when they do not suit the model', ({ cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x', shape: ['length'] }],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Add', inputs: ['x', 'three'], outputs: ['y'] }],
      initializers: { three: floats([3], [1, 2, 3]) },
    });
    expect(cli.error('twinfer bench model.onnx').message).toMatch(/--shape.*x float32 \[128\]$/);
    cli.writeModel(copying({ name: 'x' }));
    expect(cli.error('twinfer bench model.onnx').message).toContain('"x" declares no shape');
  });
});
