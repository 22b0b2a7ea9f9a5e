// Outputs as pictures, sound and text.
import { describe, expect } from 'vitest';

import type { PlainTensor } from '../../../harness/npy.ts';
import { test, type Workspace } from './cli.ts';
import { copying, encodings, floats, giving, wav } from './models.ts';
import { plain, readPng, writePng, type Picture } from './png.ts';

const RUN = 'twinfer run model.onnx --input photo.png';
const GREY = [40, 40, 40];

function write(cli: Workspace, outputs: Record<string, PlainTensor>, photo = plain(2, 2)): void {
  cli.writeModel(giving(outputs));
  cli.write('photo.png', writePng(photo));
}

function pixelsOf({ width, height, at }: Picture): number[][] {
  return Array.from({ length: width * height }, (_, i) => at(i % width, Math.floor(i / width)));
}

function written(cli: Workspace, words: string): Picture {
  cli.output(`${RUN} ${words} out.png`);
  return readPng(cli.read('out.png'));
}

describe('a picture', () => {
  const PHOTO: Picture = { width: 6, height: 5, at: (x, y) => [50 * x, 60 * y, 7] };

  test.for([
    [[1, 3, 'h', 'w'], '--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --bgr'],
    [[1, 'h', 'w', 3], '--scale 255'],
    [[1, 3, 9, 6], '--letterbox'],
  ] as const)('of an image %j undoes %s', ([shape, words], { cli }) => {
    cli.writeModel(copying({ name: 'x', shape }));
    cli.write('photo.png', writePng(PHOTO));
    expect(pixelsOf(written(cli, `${words} --png`))).toEqual(pixelsOf(PHOTO));
  });

  test.for<[string, PlainTensor, number[]]>([
    ['--as mask', floats([1, 1, 2, 2], [0, 0.2, 1, 1]), [0, 51, 255, 255]],
    ['--as mask', floats([1, 2, 2], [-20, Math.log(0.25), Math.log(4), 20]), [0, 51, 204, 255]],
    [
      '--as mask',
      floats([1, 2, 2, 2], [9, 0, 0, 3, -9, 18, 0, 3 + Math.log(4)]),
      [0, 255, 128, 204],
    ],
    ['', { type: 'bool', dims: [2, 2], data: Uint8Array.of(0, 1, 1, 0) }, [0, 255, 255, 0]],
    ['--as depth', floats([1, 2, 2], [10, 12, 20, NaN]), [0, 51, 255, 0]],
    ['--as depth --range 20,0', floats([1, 2, 2], [0, 4, 20, 30]), [255, 204, 0, 0]],
    ['--as image --range -1,1', floats([1, 1, 2, 2], [-1, -0.6, 1, 1.1]), [0, 51, 255, 255]],
  ])('with "%s" has the right greys', ([words, y, levels], { cli }) => {
    write(cli, { y });
    expect(pixelsOf(written(cli, `${words} --png`)).flat()).toEqual(levels);
  });

  test("of a mask lies on the photo's own pixels, alone or over it", ({ cli }) => {
    // The photo is the middle four of eight rows. The mask has the third row's left half.
    write(
      cli,
      {
        y: floats(
          [1, 1, 8, 8],
          Array.from({ length: 64 }, (_, i) => Number(i >= 16 && i < 20)),
        ),
      },
      plain(64, 32),
    );
    const alone = written(cli, '--letterbox --as mask --png');
    const over = written(cli, '--letterbox --as mask --overlay');
    expect([alone.width, alone.height, over.width, over.height]).toEqual([64, 32, 64, 32]);
    expect(alone.at(10, 4)[0]).toBeGreaterThan(230);
    expect([alone.at(50, 4), alone.at(10, 20)]).toEqual([[0], [0]]);
    expect([over.at(50, 4), over.at(10, 20)]).toEqual([GREY, GREY]);
    expect(over.at(10, 4)).not.toEqual(GREY);
  });

  test('of classes is the same from their numbers, and from scores in either layout', ({ cli }) => {
    // More classes than rows, so that the sizes alone do not tell the layout.
    const classes = Array.from({ length: 25 }, (_, pixel) => pixel % 7);
    const scores = (place: (i: number) => [number, number]) =>
      Array.from({ length: 175 }, (_, i) => Number(classes[place(i)[0]] === place(i)[1]));
    const [named, ...scored] = [
      { type: 'int64', dims: [1, 5, 5], data: BigInt64Array.from(classes, BigInt) } as const,
      floats(
        [1, 7, 5, 5],
        scores((i) => [i % 25, Math.floor(i / 25)]),
      ),
      floats(
        [1, 5, 5, 7],
        scores((i) => [Math.floor(i / 7), i % 7]),
      ),
    ].map((y) => {
      write(cli, { y }, plain(5, 5));
      return pixelsOf(written(cli, '--png')).map(String);
    });
    expect(named!.map((colour) => named!.indexOf(colour))).toEqual(classes);
    expect(named![0]).toBe('0,0,0');
    expect(scored).toEqual([named, named]);
  });

  test('is written for each photo of a folder', ({ cli }) => {
    write(cli, { y: floats([2, 2], [0, 1, 1, 0]) });
    cli.output('mkdir photos; cp photo.png photos/a.png; cp "$FILES"/baseline.jpg photos/a.jpg');
    cli.output(
      'twinfer run model.onnx --input photos --as mask --png masks --overlay seen --quiet',
    );
    expect([cli.list('masks'), cli.list('seen')]).toEqual(
      Array(2).fill(['a.jpg.png', 'a.png.png']),
    );
  });

  const map = floats([1, 1, 2, 2], [0, 50, 100, 200]);
  test.for<[string, string, Record<string, PlainTensor>]>([
    ['--png out.png', '--as image, mask, classes or depth', { map }],
    ['--png out.png --as image', '--range 0,255', { map }],
    ['--png out.png --as depth', 'with --from', { map, other: map }],
    ['--png out.png --as depth --from mop', 'no output "mop"', { map }],
    [
      '--png out.png --as mask',
      'no output has the shape of a picture',
      { y: floats([1, 3], [1, 2, 3]) },
    ],
    ['--png out.jpg --as depth', 'should end in .png', { map }],
    ['--as depth', '--as needs --png', { map }],
  ])('is not written with %s, which gets: %s', ([words, advice, outputs], { cli }) => {
    write(cli, outputs);
    expect(cli.error(`${RUN} ${words} --output-dir out`).message).toContain(advice);
    expect(cli.list('.')).toEqual(['model.onnx', 'photo.png']);
  });
});

describe('a sound', () => {
  const read = (file: Buffer) => ({
    channels: file.readUInt16LE(22),
    rate: file.readUInt32LE(24),
    samples: Array.from({ length: file.readUInt32LE(40) / 2 }, (_, i) =>
      file.readInt16LE(44 + 2 * i),
    ),
  });

  test('has the rate of its recording, and is clipped', ({ cli }) => {
    cli.writeModel(copying({ name: 'x' }));
    cli.write('in.wav', wav([-1, 0.5, 1.5], 16000));
    cli.output('twinfer run model.onnx --input in.wav --wav out.wav');
    expect(read(cli.read('out.wav'))).toEqual({
      channels: 1,
      rate: 16000,
      samples: [-32768, 16384, 32767],
    });
  });

  test('needs a rate, and a range if it is far too loud', ({ cli }) => {
    write(cli, { y: floats([1, 2, 3], [1, 2, 3, -100, -200, -300]) });
    expect(cli.error(`${RUN} --wav out.wav`).message).toContain('--sample-rate');
    expect(cli.error(`${RUN} --wav out.wav --sample-rate 22050`).message).toContain('--range');
    cli.output(`${RUN} --wav out.wav --sample-rate 22050 --range -32768,32768`);
    expect(read(cli.read('out.wav'))).toEqual({
      channels: 2,
      rate: 22050,
      samples: [1, -100, 2, -200, 3, -300],
    });
  });
});

describe('CTC', () => {
  const scores = (classes: number, best: number[]) =>
    best.flatMap((index) => Array.from({ length: classes }, (_, i) => (i === index ? -0.1 : -5)));

  test.for<[string, string, string, number, number[]]>([
    ['v.txt', 'a\nb\n', '', 4, [1, 1, 0, 1, 3, 3, 2, 0]],
    ['v.txt', 'a\n \nb\n', '--blank last', 4, [0, 3, 0, 1, 2, 2]],
    ['v.txt', 'a\n \nb', '--blank first', 4, [1, 0, 1, 2, 3]],
    ['v.txt', '▁b 2\n<blk> 0\n▁aa 1\n', '', 3, [1, 1, 0, 2]],
    ['v.json', '{"|": 3, "<pad>": 0, "<s>": 4, "a": 1, "b": 2}', '', 5, [4, 1, 0, 1, 3, 2, 3]],
  ])('reads %s with %j %s', ([file, text, words, classes, best], { cli }) => {
    write(cli, { y: floats([1, best.length, classes], scores(classes, best)) });
    for (const bytes of encodings(text)) {
      cli.write(file, bytes);
      expect(cli.json(`${RUN} --vocabulary ${file} ${words}`).outputs[0].text).toEqual(['aa b']);
    }
  });

  test('reads each row of a batch, or a batch of one after the time', ({ cli }) => {
    cli.write('v.json', '["", "a", "\\u001b"]');
    write(cli, { y: floats([2, 2, 3], scores(3, [1, 1, 1, 2])) });
    expect(cli.output(`${RUN} --vocabulary v.json`)).toMatch(/\n\na\na\\x1b\n$/);
    write(cli, { y: floats([4, 1, 3], scores(3, [1, 1, 0, 1])) });
    expect(cli.json(`${RUN} --vocabulary v.json`).outputs[0].text).toEqual(['aa']);
  });

  test('asks for a blank that could be at either end', ({ cli }) => {
    write(cli, { y: floats([1, 1, 8], scores(8, [1])) });
    cli.write('v.txt', [...'abcdefg'].join('\n'));
    expect(cli.error(`${RUN} --vocabulary v.txt`).message).toContain('--blank first, last');
    cli.write('v.txt', 'a\nb\nc');
    expect(cli.error(`${RUN} --vocabulary v.txt`).message).toContain('each of the 3 tokens');
  });
});
