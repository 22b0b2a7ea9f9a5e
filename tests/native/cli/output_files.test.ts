import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { watch } from 'node:fs';

import { describe, expect } from 'vitest';

import { CLI, test, type Workspace } from './cli.ts';
import { copying, floats, JOINED, PRODUCT, writeArithmetic } from './models.ts';

function filesFor(cli: Workspace, names: string[]): string[] {
  cli.writeModel(copying({ name: 'x' }, names));
  cli.writeTensor('x.npy', PRODUCT);
  const { outputs } = cli.json('twinfer run model.onnx --input x=x.npy --output-dir out');
  const files = outputs.map(({ file }: { file: string }) => file.replace(/^out\//, ''));
  expect(cli.list('out')).toEqual([...files].sort());
  return files;
}

describe('--output-dir', () => {
  test('creates the folder, writes each output and says where', ({ cli }) => {
    const text = cli.output(`twinfer run ${writeArithmetic(cli)} --output-dir new/out`);
    expect(text).toMatch(/^product .* new\/out\/product\.npy$/m);
    expect(cli.list('new/out')).toEqual(['joined.npy', 'product.npy']);
    expect(cli.readTensor('new/out/product.npy')).toEqual(PRODUCT);
    expect(cli.readTensor('new/out/joined.npy')).toEqual(JOINED);
  });

  test('keeps every file inside the folder, and visible', ({ cli }) => {
    const names = ['../up', '/head/Gemm:0', '.hidden', '-rf', 'new\nline', 'n'.repeat(300)];
    expect(filesFor(cli, names)).toEqual([
      '_._up.npy',
      '_head_Gemm_0.npy',
      '_hidden.npy',
      '_rf.npy',
      'new_line.npy',
      `${'n'.repeat(200)}.npy`,
    ]);
  });

  test('numbers the names that clash, and prefers one that needed no change', ({ cli }) => {
    expect(filesFor(cli, ['a/b', 'a_b', 'a_b-2', 'A_B'])).toEqual([
      'a_b-3.npy',
      'a_b.npy',
      'a_b-2.npy',
      'A_B-4.npy',
    ]);
  });

  test('replaces a symbolic link, and leaves its target alone', ({ cli }) => {
    cli.output('mkdir out; echo kept >target; ln -s ../target out/product.npy');
    cli.output(`twinfer run ${writeArithmetic(cli)} --output-dir out`);
    expect(cli.readTensor('out/product.npy')).toEqual(PRODUCT);
    expect(cli.read('target').toString()).toBe('kept\n');
  });

  test('leaves the old file when a write fails halfway', ({ cli }) => {
    cli.writeModel(copying({ name: 'x' }));
    cli.writeTensor('x.npy', floats([10_000], Array(10_000).fill(1)));
    cli.output('mkdir out; echo old >out/y.npy');
    const line = 'ulimit -f 8; twinfer run model.onnx --input x=x.npy --output-dir out';
    expect(cli.error(line)).toEqual({
      code: 'io',
      message: 'cannot write "out/y.npy": File too large',
    });
    expect(cli.list('out')).toEqual(['y.npy']);
    expect(cli.read('out/y.npy').toString()).toBe('old\n');
  });

  test('writes no output when one of them cannot be written', ({ cli }) => {
    cli.output('mkdir -p out/joined.npy');
    expect(cli.error(`twinfer run ${writeArithmetic(cli)} --output-dir out`).message).toBe(
      'cannot write "out/joined.npy": a folder has that name',
    );
    expect(cli.list('out')).toEqual(['joined.npy']);
  });

  test.for(['SIGINT', 'SIGTERM'] as const)(
    'leaves nothing partial after %s',
    async (signal, { cli }) => {
      const names = Array.from({ length: 500 }, (_, i) => `y${String(i)}`);
      cli.writeModel(copying({ name: 'x' }, names));
      cli.writeTensor('x.npy', floats([20_000], Array(20_000).fill(1)));
      cli.output('mkdir out');
      // The first change in the folder is the first temporary file.
      const watcher = watch(cli.path('out'), () => {
        watcher.close();
        child.kill(signal);
      });
      const words = ['run', 'model.onnx', '--input', 'x.npy', '--output-dir', 'out'];
      const child = spawn(CLI, words, { cwd: cli.folder, stdio: 'ignore' });
      const [, endedBy] = await once(child, 'exit');
      const files = cli.list('out');
      expect(files.filter((name) => name.startsWith('.'))).toEqual([]);
      // On a busy machine, the signal may come only once all are whole.
      if (files.length !== names.length) expect([files, endedBy]).toEqual([[], signal]);
    },
  );

  test('names a folder that cannot be created', ({ cli }) => {
    expect(cli.error(`twinfer run ${writeArithmetic(cli)} --output-dir a.npy`)).toEqual({
      code: 'io',
      message: expect.stringContaining('cannot create the folder "a.npy"'),
    });
  });
});
