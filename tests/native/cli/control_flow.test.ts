// What `inspect`, `bench --layers` and `--trace` show of branches and loops.
import { expect } from 'vitest';

import type { ModelDescription } from '../../../harness/onnx_builder.ts';
import { test } from './cli.ts';
import { floats } from './models.ts';

const multiply = (name: string, from: string) => ({
  op: 'MatMul',
  name,
  inputs: [from, 'w'],
  outputs: [`${name} result`],
});

/** Multiplies [2,3] by [3,3] twice in each turn of a loop, if `go` says so. */
const MODEL: ModelDescription = {
  inputs: [
    { name: 'x', shape: [2, 3] },
    { name: 'go', type: 'bool', shape: [] },
    { name: 'turns', type: 'int64', shape: [] },
  ],
  outputs: [{ name: 'y' }],
  initializers: { w: floats([3, 3], [1, 2, 3, 4, 5, 6, 7, 8, 9]) },
  nodes: [
    {
      op: 'If',
      name: 'choose',
      inputs: ['go'],
      outputs: ['y'],
      attributes: {
        else_branch: {
          inputs: [],
          outputs: [{ name: 'negated' }],
          nodes: [{ op: 'Neg', name: 'negate', inputs: ['x'], outputs: ['negated'] }],
        },
        then_branch: {
          inputs: [],
          outputs: [{ name: 'looped' }],
          nodes: [
            {
              op: 'Loop',
              name: 'repeat',
              inputs: ['turns', '', 'x'],
              outputs: ['looped'],
              attributes: {
                body: {
                  inputs: [
                    { name: 'turn', type: 'int64', shape: [] },
                    { name: 'going', type: 'bool', shape: [] },
                    { name: 'before', shape: [2, 3] },
                  ],
                  outputs: [{ name: 'going', type: 'bool' }, { name: 'second result' }],
                  nodes: [multiply('first', 'before'), multiply('second', 'first result')],
                },
              },
            },
          ],
        },
      },
    },
  ],
};

const WORDS = 'model.onnx --input go=true turns=5';
const inLoop = (node: string) => ({
  node,
  within: 'repeat',
  executions: 5,
  operations: 5 * 2 * 2 * 3 * 3,
});
const STEPS = [
  inLoop('first'),
  inLoop('second'),
  { node: 'repeat', within: 'choose' },
  { node: 'choose' },
];

test("bench --layers lists a loop's steps once, with the work of all its turns", ({ cli }) => {
  cli.writeModel(MODEL);
  expect(cli.json(`twinfer bench ${WORDS} --layers --runs 2`).steps).toMatchObject(STEPS);
  expect(cli.output(`twinfer bench ${WORDS} --layers --runs 1`)).toMatch(
    /│ \w+ ×5 +\[2,3\] +second/,
  );
});

test('inspect plans the branch that is taken, and draws both', ({ cli }) => {
  cli.writeModel(MODEL);
  expect(cli.json(`twinfer inspect ${WORDS}`).plan).toMatchObject({
    operations: 360,
    steps: STEPS,
    blocks: [{ first_step: 0, last_step: 1 }],
  });
  const text = cli.output(`twinfer inspect ${WORDS} --graph --dot graph.dot`);
  expect(text).toMatch(/else_branch of "choose"\n.*\n● +Neg +negate/);
  expect(text).toMatch(/body of "repeat"\n.*\n● +MatMul +first/);
  expect(cli.read('graph.dot').toString()).toContain('label="body of repeat"');
});

test('--trace has the steps of each turn', ({ cli }) => {
  cli.writeModel(MODEL);
  const { steps } = cli.json(
    'twinfer run model.onnx --input go=true turns=2 "x=[[1,0,0],[0,1,0]]" --trace',
  );
  expect(steps.map(({ node }: { node: string }) => node).join()).toBe(
    'first,second,first,second,repeat,choose',
  );
});
