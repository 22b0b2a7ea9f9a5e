import { describe, expect } from 'vitest';

import manifest from '../../../package.json' with { type: 'json' };
import type { ModelDescription } from '../../../harness/onnx_builder.ts';
import { test } from './cli.ts';
import { floats, writeArithmetic } from './models.ts';

const MODEL: ModelDescription = {
  inputs: [
    { name: 'image', shape: ['batch', 3, ''] },
    { name: 'ids', type: 'int64' },
  ],
  outputs: [
    { name: 'scaled', shape: ['batch', 3, ''] },
    { name: 'copy', type: 'int64' },
  ],
  nodes: [
    { op: 'Mul', inputs: ['image', 'scale'], outputs: ['scaled'] },
    { op: 'Identity', inputs: ['ids'], outputs: ['copy'] },
  ],
  initializers: { scale: floats([], [2]) },
};

describe('twinfer info', () => {
  test("lists a model's inputs and outputs", ({ cli }) => {
    cli.writeModel(MODEL);
    expect(cli.output('twinfer info model.onnx').split('\n')).toEqual([
      'input  type     shape',
      'image  float32  [batch,3,?]',
      'ids    int64    any',
      '',
      'output  type     shape',
      'scaled  float32  [batch,3,?]',
      'copy    int64    any',
      '',
    ]);
    expect(cli.json('twinfer info model.onnx')).toEqual({
      metadata: {
        producer_name: '',
        producer_version: '',
        domain: '',
        graph_name: 'test',
        description: '',
        version: 0,
        properties: {},
      },
      inputs: [
        { name: 'image', type: 'float32', shape: ['batch', 3, null] },
        { name: 'ids', type: 'int64', shape: null },
      ],
      outputs: [
        { name: 'scaled', type: 'float32', shape: ['batch', 3, null] },
        { name: 'copy', type: 'int64', shape: null },
      ],
    });
  });

  test("lists this machine's instruction sets, with the baseline last", ({ cli }) => {
    const { version, instruction_sets: sets } = cli.json('twinfer info');
    expect([version, sets.at(-1)]).toEqual([manifest.version, 'portable']);
    expect(cli.output('twinfer info')).toContain(`best first: ${sets.join(' ')}\n`);
  });

  test('gives the features that Linux lists, and what a run then takes', ({ cli }) => {
    const { features, isa, arithmetic, threads } = cli.json('twinfer info');
    const listed = cli.output("grep -m1 -E '^(flags|Features)' /proc/cpuinfo").split(/\s+/);
    expect(listed).toEqual(expect.arrayContaining(features));
    for (const feature of ['avx2', 'avx512f', 'asimd', 'asimddp'])
      expect(features.includes(feature), feature).toBe(listed.includes(feature));
    expect(cli.json(`twinfer run ${writeArithmetic(cli)}`)).toMatchObject({
      isa,
      arithmetic,
      threads,
    });
  });

  test('takes only the cores that it is allowed', ({ cli }) => {
    const first = "$(taskset -cp $$ | grep -oP ': \\K\\d+')";
    expect(cli.json(`taskset -c ${first} "$0" run ${writeArithmetic(cli)}`).threads).toBe(1);
  });
});

test('--version gives the version of the npm package', ({ cli }) => {
  expect(cli.output('twinfer --version')).toBe(`twinfer ${manifest.version}\n`);
});

test('--help lists the commands, and each command its options', ({ cli }) => {
  expect(cli.output('twinfer --help')).toMatch(
    /\n {2}run .*\n {2}bench .*\n {2}prepare .*\n {2}check .*\n {2}info /s,
  );
  expect(cli.output('twinfer run --help')).toContain('--input [NAME=]FILE');
  expect(cli.output('twinfer bench --help')).toContain('--layers');
});

test.for([
  'run',
  'bench',
  'inspect',
  'compare',
  'calibrate',
  'quantize',
  'prepare',
  'check',
  'info',
])('the help of %s has --json, the exit statuses, and examples that parse', (command, { cli }) => {
  const help = cli.output(`twinfer ${command} --help`);
  expect(help).toMatch(/--json.*\nExamples:\n.*\nExit status: 0 /s);
  const examples = help.replaceAll('\\\n', '').match(/^ {2}twinfer [^&\n]+/gm) ?? [];
  expect(examples[0]).toContain(`twinfer ${command}`);
  // Their files are missing, which is another status than a wrong command line's.
  for (const example of examples) expect(cli.shell(example).status, example).toBeLessThan(2);
});
