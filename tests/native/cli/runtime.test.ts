// Preparing, checking, profiling and planning from the command line.
import { fileURLToPath } from 'node:url';

import { describe, expect } from 'vitest';

import { test } from './cli.ts';
import { copying, floats, PRODUCT, writeArithmetic } from './models.ts';

/** A case whose model.onnx was prepared in format 1. Every later release must run it. */
const STORED = fileURLToPath(new URL('stored/prepared_format_1', import.meta.url));

/** A float16 norm and attention, prepared in format 1, and attention with a window in format 2. */
const MORE_STORED = ['prepared_format_1_float16', 'prepared_format_2'].map((name) =>
  fileURLToPath(new URL(`stored/${name}`, import.meta.url)),
);

describe('twinfer prepare', () => {
  test('writes a model that gives the same answer', ({ cli }) => {
    const words = writeArithmetic(cli);
    const report = cli.json('twinfer prepare model.onnx -o model.onnx');
    expect(report).toEqual({ file: 'model.onnx', bytes: cli.read('model.onnx').length });
    cli.output(`twinfer run ${words} --output-dir out`);
    expect(cli.readTensor('out/product.npy')).toEqual(PRODUCT);
  });

  test('leaves the old file when it fails', ({ cli }) => {
    writeArithmetic(cli);
    cli.write('old.onnx', 'old');
    expect(cli.error('twinfer prepare a.npy -o old.onnx').code).toBe('invalid_model');
    expect(cli.error('ulimit -f 0; twinfer prepare model.onnx -o old.onnx').code).toBe('io');
    expect(cli.error('mkfifo pipe; twinfer prepare model.onnx -o pipe').message).toContain(
      'not a regular file',
    );
    expect(cli.read('old.onnx').toString()).toBe('old');
    expect(cli.list('.')).toEqual(['a.npy', 'b.npy', 'model.onnx', 'old.onnx', 'pipe']);
  });
});

describe('twinfer check', () => {
  test.for([STORED, ...MORE_STORED])('passes %s, on both backends', (stored, { cli }) => {
    for (const backend of ['cpu', 'reference']) {
      expect(cli.output(`twinfer check '${stored}' --backend ${backend}`)).toBe(
        '1 passed, 0 refused, 0 wrong, 0 failed\n',
      );
    }
  });

  test('tells a wrong answer from a refusal and a broken case', ({ cli }) => {
    cli.writeModel({
      inputs: [{ name: 'x' }],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Frobnicate', inputs: ['x'], outputs: ['y'] }],
    });
    cli.output(`mkdir all; for c in a b c d; do cp -r '${STORED}' all/$c; done
      cp model.onnx all/a; rm all/b/*/output_0.pb
      for c in c d; do cp all/$c/*/input_0.pb all/$c/*/output_0.pb; done
      printf '\\xef\\xbb\\xbf{"atol": 100}\\r\\n' >all/d/data.json`);
    const { status, stdout } = cli.shell('twinfer check all --json');
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      passed: 1,
      cases: [
        { folder: 'all/a', verdict: 'refused', cause: expect.stringContaining('"Frobnicate"') },
        { folder: 'all/b', verdict: 'failed', cause: expect.stringContaining('output_0.pb') },
        { folder: 'all/c', verdict: 'wrong', cause: expect.stringContaining('elements differ') },
        { folder: 'all/d', verdict: 'passed' },
      ],
    });
    expect(cli.error('twinfer check nowhere').message).toContain('"nowhere"');
    expect(cli.error('mkdir empty; twinfer check empty').message).toContain('has a model.onnx');
  });
});

test("twinfer info gives a model's metadata, which preparing keeps", ({ cli }) => {
  const properties = { alphabet: 'ä'.repeat(100), task: 'a\x1b[2Jb' };
  cli.writeModel({ ...copying({ name: 'x', shape: [1] }), properties });
  cli.output('twinfer prepare model.onnx --output prepared.onnx');
  for (const file of ['model.onnx', 'prepared.onnx']) {
    expect(cli.json(`twinfer info ${file}`).metadata.properties).toEqual(properties);
  }
  expect(cli.output('twinfer info model.onnx')).toMatch(/alphabet +\(200 bytes.*\ntask +a\\x1b/);
});

describe('twinfer info --nodes', () => {
  test('says which backend has each node', ({ cli }) => {
    cli.writeModel({
      ...copying({ name: 'x', shape: [64, 64] }),
      nodes: [
        { op: 'MatMul', name: 'multiply', inputs: ['x', 'x'], outputs: ['product'] },
        { op: 'Hardmax', name: 'choose', inputs: ['product'], outputs: ['y'] },
      ],
    });
    expect(cli.json('twinfer info model.onnx --nodes').nodes).toEqual([
      { node: 'multiply', op: 'MatMul', backend: 'cpu', refusals: [], slow: false },
      {
        node: 'choose',
        op: 'Hardmax',
        backend: 'reference',
        refusals: [expect.stringMatching(/^cpu: .*may be slow$/)],
        slow: true,
      },
    ]);
  });

  test('or else lists every node that cannot run', ({ cli }) => {
    const nodes = ['a', 'b'].map((name) => ({ op: 'Twiddle', inputs: ['x'], outputs: [name] }));
    cli.writeModel({ inputs: [{ name: 'x' }], outputs: [{ name: 'a' }, { name: 'b' }], nodes });
    const { status, stdout } = cli.shell('twinfer info model.onnx --nodes');
    expect(status).toBe(1);
    expect(stdout).toMatch(/\na +Twiddle +operator "Twiddle" is not supported\nb +Twiddle /);
  });
});

test.for(['run', 'bench --runs 3'])('%s --profile writes a Chrome trace', (command, { cli }) => {
  cli.output(`twinfer ${command} ${writeArithmetic(cli)} --profile trace.json`);
  const step = { ph: 'X', tid: 1, ts: expect.any(Number), dur: expect.any(Number) };
  expect(JSON.parse(cli.read('trace.json').toString()).traceEvents).toMatchObject([
    { ...step, name: 'multiply', cat: 'MatMul', args: { backend: 'cpu', shape: '[2,2]' } },
    { ...step, name: 'join', cat: 'Concat' },
  ]);
});

test('memory is reported, and planned for the longest sequence', ({ cli }) => {
  cli.writeModel({
    inputs: [{ name: 'x', shape: [1, 'length'] }],
    outputs: [{ name: 'y' }],
    nodes: [
      { op: 'Softmax', inputs: ['x'], outputs: ['positive'] },
      { op: 'Mul', inputs: ['positive', 'two'], outputs: ['y'] },
    ],
    initializers: { two: floats([], [2]) },
  });
  cli.writeTensor('x.npy', floats([1, 2], [1, 2]));
  const memory = (options: string) =>
    cli.json(`twinfer run model.onnx --input x=x.npy ${options}`).memory;
  expect(memory('')).toEqual({
    weight_bytes: 4,
    arena_bytes: 8,
    scratch_bytes: 0,
    peak_live_bytes: 8,
  });
  expect(memory('--planner blob --max-sequence-length 100').arena_bytes).toBe(400);
  expect(cli.error('twinfer run model.onnx --planner best').code).toBe('invalid_argument');
});

test('--memory-limit is in megabytes', ({ cli }) => {
  const line = 'twinfer bench "$DIGITS"/digits.onnx --shape batch=1000 --runs 1 --threads 1';
  expect(cli.error(`${line} --memory-limit 4`).code).toBe('limit_exceeded'); // The first layer takes 4.1.
  cli.output(`${line} --memory-limit 10`);
});

test('--time-limit ends a long run', ({ cli }) => {
  const nodes = Array.from({ length: 1000 }, (_, i) => ({
    op: 'MatMul',
    inputs: [i === 0 ? 'x' : `y${String(i - 1)}`, 'x'],
    outputs: [`y${String(i)}`],
  }));
  cli.writeModel({ ...copying({ name: 'x', shape: [256, 256] }, ['y999']), nodes });
  const options = 'model.onnx --backend reference --time-limit 0.1';
  expect(cli.error(`twinfer bench ${options}`).code).toBe('limit_exceeded');
});

test('--no-winograd holds the weights at their own size', ({ cli }) => {
  cli.writeModel({
    ...copying({ name: 'x', shape: [1, 64, 16, 16] }),
    nodes: [{ op: 'Conv', inputs: ['x', 'w'], outputs: ['y'] }],
    initializers: { w: floats([64, 64, 3, 3], Array(64 * 64 * 9).fill(0.1)) },
  });
  const growth = (words: string) =>
    cli.json(`twinfer inspect model.onnx ${words}`).memory.weight_bytes / (64 * 64 * 9 * 4);
  expect(growth('')).toBeGreaterThan(1.5);
  expect(growth('--no-winograd')).toBeCloseTo(1, 1);
});
