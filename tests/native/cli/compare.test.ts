import { describe, expect } from 'vitest';

import { buildModel } from '../../../harness/onnx_builder.ts';
import { test, type Workspace } from './cli.ts';
import { copying, floats } from './models.ts';

/** They give `-(abs(x) + 3)`, but the other adds its own shift too. */
function writePair(cli: Workspace, otherShift: number[]): void {
  for (const [file, shift] of [
    ['model.onnx', [0, 0]],
    ['other.onnx', otherShift],
  ] as const) {
    const nodes = [
      { op: 'Abs', inputs: ['x'], outputs: ['size'] },
      { op: 'Add', inputs: ['size', 'shift'], outputs: ['shifted'] },
      { op: 'Neg', inputs: ['shifted'], outputs: ['y'] },
    ];
    const initializers = {
      shift: floats(
        [2],
        shift.map((each) => each + 3),
      ),
    };
    cli.write(file, buildModel({ ...copying({ name: 'x' }), nodes, initializers }));
  }
  cli.writeTensor('x.npy', floats([2], [0, -1]));
}

function compare(cli: Workspace, words: string) {
  const { status, stdout, stderr } = cli.shell(`twinfer compare ${words} --json`);
  expect(stderr).toBe('');
  return { status, ...JSON.parse(stdout) };
}

describe('twinfer compare', () => {
  test('finds the node where two models part, and measures the gap', ({ cli }) => {
    writePair(cli, [3, 4]); // [3, 4] against [6, 8]
    const gap = { same_bits: false, error: 0.5, snr_db: expect.closeTo(20 * Math.log10(2), 9) };
    expect(compare(cli, '--input x.npy model.onnx other.onnx')).toMatchObject({
      status: 1,
      agree: false,
      first: { node: 'shifted', op: 'Add', ...gap },
      steps: [{ node: 'size', same_bits: true, error: 0 }, gap, gap],
      outputs: [{ name: 'y', ...gap }],
    });
    const line = 'twinfer compare model.onnx other.onnx --input x.npy';
    expect(cli.shell(line).stdout).toMatch(/5.0e-01 +6.0 +Add +\[2\] +shifted +<- first\n/);
    expect(cli.output(`${line} --tolerance 0.5`)).toMatch(/do not differ by more than 5.0e-01\n$/);
  });

  test('shows what half arithmetic costs', ({ cli }) => {
    cli.writeModel({
      ...copying({ name: 'x', shape: [1, 64] }),
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'MatMul', inputs: ['x', 'w'], outputs: ['y'] }],
      initializers: { w: floats([64, 16], Array(64 * 16).fill(1)) },
    });
    // float16 drops the last bit of each.
    cli.writeTensor('x.npy', floats([1, 64], Array(64).fill(1 + 2 ** -12)));
    expect(compare(cli, 'model.onnx --input x.npy --against half')).toMatchObject({
      outputs: [{ error: 2 ** -12, snr_db: expect.closeTo(240 * Math.log10(2), 9) }],
      sides: [{ arithmetic: expect.stringMatching(/fused/) }, { arithmetic: 'half' }],
    });
  });

  test('lets no tolerance hide a NaN', ({ cli }) => {
    writePair(cli, [0, NaN]);
    expect(compare(cli, 'model.onnx other.onnx --input x.npy --tolerance 1e9')).toMatchObject({
      status: 1,
      first: { node: 'shifted', error: null },
    });
    expect(compare(cli, 'other.onnx other.onnx --input x.npy').status).toBe(0);
  });

  test('pairs inputs and outputs by place if their names differ', ({ cli }) => {
    cli.writeModel(copying({ name: 'x', shape: [2] }));
    cli.write('other.onnx', buildModel(copying({ name: 'in', shape: [2] }, ['out'])));
    expect(compare(cli, 'model.onnx other.onnx').outputs).toMatchObject([
      { name: 'y', same_bits: true },
    ]);
  });

  test('finds the same bits in every step of two instruction sets', ({ cli }) => {
    const report = compare(cli, '"$DIGITS"/digits.onnx --reproducible --against portable');
    expect(report).toMatchObject({ status: 0, first: null, unpaired_steps: 0 });
    expect(report.sides[1].isa).toBe('portable');
  });

  test('finds two arithmetics parting at the first product', ({ cli, skip }) => {
    skip(cli.json('twinfer info').arithmetic !== 'fused', 'this CPU has one arithmetic');
    expect(compare(cli, '"$DIGITS"/digits.onnx --against unfused')).toMatchObject({
      first: { node: 'convolved1' },
      sides: [{ arithmetic: 'fused' }, { arithmetic: 'unfused' }],
    });
  });

  test('matches fused, channels-last steps with the reference backend', ({ cli }) => {
    const report = compare(cli, '"$DIGITS"/digits.onnx --tolerance 1e-5');
    expect(report).toMatchObject({
      status: 0,
      first: null,
      sides: [{ backend: 'cpu' }, { backend: 'reference' }],
    });
    expect(report.steps).toContainEqual(
      expect.objectContaining({ node: 'convolved2', shape: '[1,32,4,4]' }),
    );
  });
});
