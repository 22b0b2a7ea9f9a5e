// A folder of inputs.
import { expect } from 'vitest';

import { test, type Workspace } from './cli.ts';
import { floats, writeArithmetic } from './models.ts';

const RUN = 'twinfer run model.onnx --input rows b=b.npy';

function writeRows(cli: Workspace): void {
  writeArithmetic(cli);
  cli.output('mkdir rows');
  cli.writeTensor('rows/first.npy', floats([1, 3], [1, 0, 0]));
  cli.write('rows/first.JSON', '[[0, 1, 0], [0, 0, -1]]');
}

test('runs each file with the other inputs, and gives each its own outputs', ({ cli }) => {
  writeRows(cli);
  const { status, stdout, stderr } = cli.shell(`${RUN} --output-dir out --json`);
  expect([status, stderr]).toEqual([0, 'running 1/2\nrunning 2/2\n']);
  expect(JSON.parse(stdout)).toMatchObject({
    failed: 0,
    results: [
      { input: 'rows/first.JSON', outputs: [{ file: 'out/first.JSON/product.npy' }, {}] },
      { input: 'rows/first.npy', outputs: [{ file: 'out/first.npy/product.npy' }, {}] },
    ],
  });
  expect(cli.readTensor('out/first.JSON/product.npy')).toEqual(floats([2, 2], [9, 10, -11, -12]));
  expect(cli.readTensor('out/first.npy/product.npy')).toEqual(floats([1, 2], [7, 8]));
});

test('prints the top classes of each', ({ cli }) => {
  writeRows(cli);
  cli.write('labels.txt', 'left\nright');
  expect(cli.output(`${RUN} --labels labels.txt --top 1 --quiet`).split('\n').slice(2)).toEqual([
    expect.stringMatching(/^rows\/first.JSON, row 0 +73.1 .* 1 {2}right$/),
    expect.stringMatching(/^rows\/first.JSON, row 1 +73.1 .* 0 {2}left$/),
    expect.stringMatching(/^rows\/first.npy +73.1 .* 1 {2}right$/),
    '2 ran, 0 failed',
    '',
  ]);
});

test('goes on past a bad file, names it, and exits with 1', ({ cli }) => {
  writeRows(cli);
  cli.write('rows/bad.json', '[1, 2, 3]');
  const { status, stdout } = cli.shell(RUN);
  expect(status).toBe(1);
  expect(stdout).toMatch(/\nrows\/first.npy +product +float32 +\[1,2\] /);
  expect(stdout).toMatch(
    /\nfailed rows\/bad.json: input "a" has shape \[3\].*\n2 ran, 1 failed\n$/,
  );
});

test('names every file that it passes over, as calibrate does', ({ cli }) => {
  cli.output('mkdir -p photos/inner.npy; touch photos/Thumbs.db photos/._a.jpg');
  cli.output(
    'cp "$FILES"/images/{lossy.webp,colour.bmp} photos; cp "$FILES"/baseline.jpg photos/frame',
  );
  cli.write('photos/IMG.HEIC', '\0\0\0\x18ftypheic\0\0\0\0');
  const skipped = ['._a.jpg', 'IMG.HEIC', 'Thumbs.db', 'inner.npy'].map((name) => `photos/${name}`);
  const line = 'twinfer run "$DIGITS"/digits.onnx --input photos --quiet';
  expect(cli.json(line).skipped.map(({ input }: { input: string }) => input)).toEqual(skipped);
  expect(cli.output(line)).toMatch(
    /\nskipped photos\/IMG.HEIC: it is HEIC.*\n3 ran, 0 failed, 4 skipped\n$/s,
  );

  const { stdout, stderr } = cli.shell(
    'twinfer calibrate "$DIGITS"/digits.onnx --samples photos -o ranges --quiet --json',
  );
  expect(JSON.parse(stdout).samples).toBe(3);
  expect(stderr.match(/(?<=warning: skipped ").*?(?=")/g)).toEqual(skipped);
});

test('draws a bar on a terminal, and erases it', ({ cli }) => {
  writeRows(cli);
  const shown = cli.output(`script -qec "'$0' ${RUN.replace('twinfer', '')} >report" /dev/null`);
  expect(shown).toContain('· running 0/2\r');
  expect(shown.endsWith('\r\x1b[K')).toBe(true);
  expect(cli.read('report').toString()).toMatch(/^cpu backend.*\n2 ran, 0 failed\n$/s);
});
