// --labels and --top.
import { expect } from 'vitest';

import { test, type Workspace } from './cli.ts';
import { copying, encodings, floats } from './models.ts';

const RUN = 'twinfer run model.onnx --input x.npy';

function writeScores(cli: Workspace, dims: number[], scores: number[]): void {
  cli.writeModel(copying({ name: 'x' }));
  cli.writeTensor('x.npy', floats(dims, scores));
}

test('the digit is a two', ({ cli }) => {
  cli.write('labels', 'zero one two three four five six seven eight nine'.replaceAll(' ', '\n'));
  const text = cli.output(
    'twinfer run "$DIGITS"/digits.onnx --input "$DIGITS"/digit.npy --labels labels',
  );
  const [heading, ...rows] = String(text.split('\n\n')[1]).trimEnd().split('\n');
  expect(heading).toMatch(/% +class {2}label$/);
  expect(rows).toHaveLength(5);
  expect(rows[0]).toMatch(/^ +(99|100)\.\d {2}█{19}. +2 {2}two$/);
});

test('each row is ranked, logits through a softmax, and ties in order', ({ cli }) => {
  writeScores(cli, [2, 3, 1], [0.25, 0.5, 0.25, Math.log(2), Math.log(5), 0]);
  const near = (index: number, probability: number) => ({
    class: index,
    probability: expect.closeTo(probability, 6),
  });
  expect(cli.json(`${RUN} --top 2`).outputs[0].top).toMatchObject([
    [{ class: 1, score: 0.5, probability: 0.5 }, near(0, 0.25)],
    [near(1, 5 / 8), near(0, 2 / 8)],
  ]);
});

test('a NaN ranks last', ({ cli }) => {
  writeScores(cli, [3], [NaN, 0.25, 0.5]);
  expect(cli.json(`${RUN} --top 9`).outputs[0].top).toMatchObject([
    [{ class: 2 }, { class: 1 }, { class: 0 }],
  ]);
});

test.for([
  ['labels.txt', '\ntabby cat \n\n  café 😀\n\t\n犬\n\n'],
  ['labels.json', '["tabby cat",\n"café 😀", "犬"]\n'],
  ['INDEX.JSON', '{"2": ["n3", "犬"], "0": ["n1", "tabby cat"], "1": ["n2", "café 😀"]}'],
  ['config.json', '{"layers": 2, "id2label": {"0": "tabby cat", "1": "café 😀", "2": "犬"}}'],
] as const)('%s reads the same however Windows saved it', ([file, text], { cli }) => {
  writeScores(cli, [3], [3, 2, 1]);
  for (const bytes of encodings(text)) {
    cli.write(file, bytes);
    expect(cli.json(`${RUN} --labels ${file}`).outputs[0].top).toMatchObject([
      [{ label: 'tabby cat' }, { label: 'café 😀' }, { label: '犬' }],
    ]);
  }
});

test('a label stays text', ({ cli }) => {
  writeScores(cli, [2], [1, 0]);
  cli.write('labels.txt', '\x1b[2Jcat\ndog');
  expect(cli.output(`${RUN} --labels labels.txt`)).toContain('0  \\x1b[2Jcat\n');
});

test.for<[string, string, string | Buffer]>([
  ['each of the 2 labels in "l.txt"; their shapes are [1,3]', 'l.txt', 'a\nb'],
  ['"l.txt": it has none', 'l.txt', '\r\n'],
  ['not valid UTF-16', 'l.txt', Buffer.from('fffe00dc4100', 'hex')],
  ['no label for class 1', 'l.json', '{"0": "a", "2": "c"}'],
  ['class 0 is not a string', 'l.json', '[1, 2, 3]'],
])('labels are refused with: %s', ([cause, file, contents], { cli }) => {
  writeScores(cli, [1, 3], [3, 2, 1]);
  cli.write(file, contents);
  expect(cli.error(`${RUN} --labels ${file}`).message).toContain(cause);
});
