// --window and --frame.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

import { expect, onTestFinished } from 'vitest';

import type { ModelDescription } from '../../../harness/onnx_builder.ts';
import { CLI, test, type Workspace } from './cli.ts';
import { copying, received, wav } from './models.ts';

/** Gives the sum of all the samples so far, times `gain`. */
const TOTALLING: ModelDescription = {
  inputs: [
    { name: 'sound', shape: [1, 'samples'] },
    { name: 'state', shape: ['batch', 1] },
    { name: 'gain', shape: [] },
  ],
  outputs: [{ name: 'total' }, { name: 'next' }],
  nodes: [
    { op: 'ReduceSum', inputs: ['sound'], outputs: ['sum'] },
    { op: 'Add', inputs: ['sum', 'state'], outputs: ['next'] },
    { op: 'Mul', inputs: ['next', 'gain'], outputs: ['total'] },
  ],
};
const TOTAL = '--input - gain=10 --feed-back next=state';

interface Line {
  outputs: { values: number[] }[];
}

function lines(cli: Workspace, words: string): Line[] {
  return cli
    .output(`twinfer run model.onnx ${words}`)
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

const valuesIn = (all: Line[]) => all.map(({ outputs }) => outputs[0]!.values);

function start(cli: Workspace, words: string) {
  // AddressSanitizer would otherwise hold on to freed memory, which looks like growth.
  const ASAN_OPTIONS = 'quarantine_size_mb=0:thread_local_quarantine_size_kb=0';
  const child = spawn(CLI, ['run', 'model.onnx', ...words.split(' ')], {
    cwd: cli.folder,
    env: { ...process.env, ASAN_OPTIONS },
  });
  onTestFinished(() => void child.kill());
  const reader = createInterface(child.stdout)[Symbol.asyncIterator]();
  return { child, next: async () => JSON.parse((await reader.next()).value) as Line };
}

test('a state starts as zeros or as given, and silence fills the last window', ({ cli }) => {
  cli.writeModel(TOTALLING);
  cli.write('x.wav', wav([1, 2, 3, 4, 5], 16000));
  const total = (value: number) => [expect.objectContaining({ name: 'total', values: [value] })];
  expect(lines(cli, `${TOTAL} --window 2 <x.wav`)).toEqual([
    { window: 0, start: 0, end: 2 / 16000, outputs: total(30) },
    { window: 1, start: 2 / 16000, end: 4 / 16000, outputs: total(100) },
    { window: 2, start: 4 / 16000, end: 5 / 16000, outputs: total(150) },
  ]);
  expect(
    valuesIn(lines(cli, '--input x.wav gain=1 state=100 --feed-back next=state --window 5')),
  ).toEqual([[115]]);
  expect(valuesIn(lines(cli, `${TOTAL} --shape batch=2 --window 5 <x.wav`))).toEqual([[150, 150]]);
});

test('--context repeats the samples before a window', ({ cli }) => {
  cli.writeModel(copying({ name: 'x' }));
  cli.write('x.raw', Buffer.from(Int16Array.of(1, 2, 3, 4, 5, -6).buffer));
  expect(
    valuesIn(lines(cli, '--input x.raw --raw s16le --scale 32768 --window 2 --context 3')),
  ).toEqual([
    [0, 0, 0, 1, 2],
    [0, 1, 2, 3, 4],
    [2, 3, 4, 5, -6],
  ]);
});

test('windows are resampled to the bits of the whole recording', ({ cli }) => {
  cli.write(
    'x.wav',
    wav(
      Array.from({ length: 882 }, (_, i) => Math.sin(i * i)),
      44100,
    ),
  );
  const whole = received(cli, {}, 'x.wav --sample-rate 16000').data;
  expect(
    Float32Array.from(valuesIn(lines(cli, '--input x.wav --sample-rate 16000 --window 20')).flat()),
  ).toEqual(whole);
});

test.for([0x80000000, 0xffffffff])(
  'each line comes as its window does, after a header that claims %i bytes',
  async (size, { cli }) => {
    cli.writeModel(TOTALLING);
    const { child, next } = start(cli, `${TOTAL} --window 2`);
    child.stdin.write(wav([], 16000, size));
    for (const total of [30, 60, 90]) {
      child.stdin.write(Buffer.from(Float32Array.of(1, 2).buffer));
      expect(valuesIn([await next()])).toEqual([[total]]);
    }
    child.stdin.end();
    expect(await once(child, 'exit')).toEqual([0, null]);
  },
);

test('memory stays constant', async ({ cli }) => {
  cli.writeModel(TOTALLING);
  const { child, next } = start(cli, `${TOTAL} --window 512 --sample-rate 16000`);
  child.stdin.write(wav(new Float32Array(200), 8000, 0));
  const peakAfter = async (windows: number) => {
    child.stdin.write(Buffer.alloc(4 * 256 * windows));
    for (let window = 0; window < windows; window++) await next();
    return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))![1]);
  };
  const early = await peakAfter(200);
  // These hold 5 MB of samples.
  expect((await peakAfter(5000)) - early).toBeLessThan(500);
});

test.for([
  ['rgb24', [255, 0, 0, 0, 0, 255, 255, 0, 0, 0, 0, 255], [255, 0, 0, 0, 0, 255]],
  ['bgr24', [0, 0, 255, 255, 0, 0, 0, 0, 255, 255, 0, 0], [255, 0, 0, 0, 0, 255]],
  ['gray', [7, 9, 7, 9], [7, 7, 7, 9, 9, 9]],
  ['yuv420p', [81, 81, 81, 81, 90, 240], [254, 0, 0, 254, 0, 0]],
  ['nv12', [41, 41, 41, 41, 240, 110], [0, 0, 255, 0, 0, 255]],
  ['yuyv422', [16, 128, 235, 128, 16, 128, 235, 128], [0, 0, 0, 255, 255, 255]],
] as const)('each %s frame is a run', ([format, frame, row], { cli }) => {
  cli.writeModel(copying({ name: 'x', type: 'uint8', shape: ['h', 'w', 3] }));
  cli.write('frames', Buffer.from([...frame, ...frame]));
  expect(lines(cli, `--input - --frame 2x2 --raw ${format} <frames`)).toMatchObject(
    [0, 1].map((index) => ({ frame: index, outputs: [{ values: [...row, ...row] }] })),
  );
});

test('a frame that is cut short is an error, after the whole ones', ({ cli }) => {
  cli.writeModel(copying({ name: 'x' }));
  const { status, stdout, stderr } = cli.shell(
    'head -c 17 /dev/zero | twinfer run model.onnx --input - --frame 2x2',
  );
  expect([status, JSON.parse(stdout).frame]).toEqual([1, 0]);
  expect(stderr).toContain('5 bytes into a frame of 12');
});

test.for([
  [`${TOTAL} --window 2 </dev/zero`, '--raw s16le'],
  [`${TOTAL} --window 2 </dev/null`, 'the stream is empty'],
  [`${TOTAL} --window 2 --raw s16le <x.wav`, 'leave out --raw'],
  [`${TOTAL} --window 2 <fast.wav`, 'at 48000 Hz'],
  [`${TOTAL} --window 2 --wav out.wav <x.wav`, 'excludes'],
  [`${TOTAL} --window 2 --resize 8 <x.wav`, '--resize applies to an image'],
  [`${TOTAL} <x.wav`, 'need --window or --frame'],
  ['--input - gain=1 --feed-back state=next --window 2 <x.wav', 'the outputs are "total", "next"'],
  ['--input sound=- gain=1 --window 2 <x.wav', '"state"'],
] as const)('%s is refused with: %s', ([words, cause], { cli }) => {
  cli.writeModel(TOTALLING);
  cli.write('x.wav', wav([1, 2], 16000));
  cli.write('fast.wav', wav([1, 2], 48000));
  expect(cli.error(`twinfer run model.onnx ${words}`).message).toContain(cause);
});
