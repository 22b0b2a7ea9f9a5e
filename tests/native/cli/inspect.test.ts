import { statSync } from 'node:fs';

import { describe, expect } from 'vitest';

import { DIGITS, test, type Workspace } from './cli.ts';
import { copying } from './models.ts';

/** Two branches from one value, which a third node reads too. */
function writeDiamond(cli: Workspace, name = 'left'): void {
  cli.writeModel({
    inputs: [{ name: 'x', shape: [2, 4] }],
    outputs: [{ name: 'y' }],
    nodes: [
      { op: 'Exp', inputs: ['x'], outputs: ['top'] },
      { op: 'Sin', inputs: ['top'], outputs: ['sine'], name },
      { op: 'Cos', inputs: ['top'], outputs: ['right'] },
      { op: 'Add', inputs: ['sine', 'right'], outputs: ['sum'] },
      { op: 'Mul', inputs: ['top', 'sum'], outputs: ['y'] },
    ],
  });
}

describe('twinfer inspect', () => {
  test('gives the sizes, the operators and the memory plan', ({ cli }) => {
    const line = 'twinfer inspect "$DIGITS"/digits.onnx --shape batch=4';
    const report = cli.json(line);
    expect(report).toMatchObject({
      file_bytes: statSync(`${DIGITS}/digits.onnx`).size,
      parameters: 6090,
      parameter_bytes: 4 * 6090,
      inputs: [{ name: 'image', shape: ['batch', 1, 8, 8] }],
      unsupported: [],
      before: { operators: { Conv: 2, Relu: 2, MaxPool: 2, Flatten: 1, Gemm: 1, Softmax: 1 } },
      after: { operators: { FusedConv: 2, FusedMatMul: 1 } },
      plan: { inputs: [{ shape: [4, 1, 8, 8] }], operations: 2 * 4 * (9216 + 73728 + 1280) },
    });
    const ends = report.plan.blocks.map(
      (block: { offset: number; bytes: number }) => block.offset + block.bytes,
    );
    expect(Math.max(...ends)).toBe(report.memory.arena_bytes);

    const text = cli.output(line);
    expect(text).toContain('6.09 k parameters in 24.4 kB\n');
    expect(text).toContain('its largest block is 16.4 kB, from "convolved1"\n');
  });

  test('draws the graph in lanes', ({ cli }) => {
    writeDiamond(cli);
    const [before, after] = cli.output('twinfer inspect model.onnx --graph').split('\n\n');
    expect(
      before
        ?.split('\n')
        .slice(2)
        .map((line) => line.replace(/ {2,}(?=[\w←→])/g, ' ')),
    ).toEqual([
      '● Exp top ← x',
      '├─● Sin left',
      '├─│─● Cos right',
      '│ ●─╯ Add sum',
      '●─╯ Mul y → y',
    ]);
    expect(after).toMatch(/^after the passes\n.*Map +float32 \[2,4\] +y /s);
  });

  test.for([
    ['Hardmax', ['scores'], /1 node may be slow.*\n.*\nscores +Hardmax\n/],
    ['Softmax', [], /no node is slow/],
  ] as const)('says whether %s is slow', ([op, slow, words], { cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x', shape: [100, 100] }],
      outputs: [{ name: 'y' }],
      nodes: [{ op, name: 'scores', inputs: ['x'], outputs: ['y'] }],
    });
    expect(cli.json('twinfer inspect model.onnx').slow).toMatchObject(
      slow.map((node) => ({ node })),
    );
    expect(cli.output('twinfer inspect model.onnx')).toMatch(words);
  });

  test('writes it for Graphviz, where a name stays text', ({ cli }) => {
    writeDiamond(cli, String.raw`"]; \N &lt;`);
    cli.output('twinfer inspect model.onnx --dot graph.dot');
    const dot = cli.read('graph.dot').toString();
    expect(dot).toContain(String.raw`before2 [label="Sin\n\"]; \\N &amp;lt;"]`);
    expect(
      dot.match(/(?<=before)\d -> before\d/g)?.map((edge) => edge.replace(' -> before', '')),
    ).toEqual(['01', '12', '13', '24', '34', '15', '45', '56']);
    expect(dot).toContain('after0 -> after1 [label="float32 [2,4]"]');
  });

  test('lists what is unsupported beside the rest, and exits with 1', ({ cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'y' }],
      nodes: [
        { op: 'Twiddle', inputs: ['x'], outputs: ['odd'] },
        { op: 'Relu', inputs: ['odd'], outputs: ['y'] },
      ],
    });
    const { status, stdout } = cli.shell('twinfer inspect model.onnx --graph --dot graph.dot');
    expect(status).toBe(1);
    expect(stdout).toMatch(/\nx +float32 +any\n.*1 {2}Relu\n.*\nodd +Twiddle +operator/s);
  });

  test('says why there is no plan if it cannot make up inputs', ({ cli }) => {
    cli.writeModel(copying({ name: 'x' }));
    expect(cli.output('twinfer inspect model.onnx')).toMatch(/\nno memory plan: .*--shape\n$/);
  });
});
