import { readdirSync, readFileSync } from 'node:fs';

import { describe, expect } from 'vitest';

import { type PlainTensor, readNpy } from '../../../harness/npy.ts';
import { FILES, test } from './cli.ts';
import { received, refusal } from './models.ts';
import { plain, writePng } from './png.ts';

const PIXELS = { type: 'uint8', shape: ['height', 'width', 3] } as const;
const COLOUR = '"$FILES"/colour.png';

const pillow = (name: string) => readNpy(`${FILES}/${name}.npy`);

function largestGap(actual: PlainTensor, expected: PlainTensor): number {
  expect(actual.dims).toEqual(expected.dims);
  const gap = (element: number, i: number) => Math.abs(element - Number(actual.data[i]));
  return Math.max(...Array.from(expected.data as Uint8Array, gap));
}

describe('an image has the pixels that Pillow gives', () => {
  test.for([
    ['colour', 'colour'],
    ['alpha', 'colour'],
    ['palette', 'palette'],
    ['grey', 'grey'],
  ] as const)('from %s.png', ([file, expected], { cli }) => {
    expect(received(cli, PIXELS, `"$FILES"/${file}.png`)).toEqual(pillow(expected));
  });

  test.for(['baseline', 'progressive'])('from %s.jpg', (file, { cli }) => {
    expect(received(cli, PIXELS, `<(cat "$FILES"/${file}.jpg)`)).toEqual(pillow(file));
  });

  test.for(readdirSync(`${FILES}/images`).filter((name) => !name.endsWith('.npy')))(
    'from %s',
    (file, { cli }) => {
      expect(received(cli, PIXELS, `"$FILES"/images/${file}`)).toEqual(pillow(`images/${file}`));
    },
  );

  // Pillow rounds between its two passes.
  test.for([
    ['--resize 10x5', 'shrunk'],
    ['--resize 31x20', 'grown'],
    ['--resize 6 --crop 0.667', 'cropped'],
  ] as const)('with %s, to within rounding', ([words, expected], { cli }) => {
    const pixels = received(cli, PIXELS, `${COLOUR} ${words}`);
    expect(largestGap(pixels, pillow(expected))).toBeLessThanOrEqual(1);
  });
});

test.for([1, 2, 3, 4, 5, 6, 7, 8])(
  'a photo of EXIF orientation %i is turned upright',
  (orientation, { cli }) => {
    const bytes = readFileSync(`${FILES}/turned.jpeg`);
    bytes[bytes.indexOf('0112000300000001', 0, 'hex') + 9] = orientation;
    cli.write('photo.jpg', bytes);
    const data = pillow('turned').data.subarray(15 * (orientation - 1), 15 * orientation);
    const dims = orientation < 5 ? [3, 5, 1] : [5, 3, 1];
    const pixels = received(cli, { type: 'uint8', shape: ['h', 'w', 1] }, 'photo.jpg');
    expect(largestGap(pixels, { type: 'uint8', data, dims })).toBeLessThanOrEqual(1);
  },
);

test.for<[(number | string)[] | undefined, number[]]>([
  [undefined, [1, 3, 18, 24]],
  [
    ['n', 3, 5, 7],
    [1, 3, 5, 7],
  ],
  [
    [1, 5, 7, 3],
    [1, 5, 7, 3],
  ],
  [
    ['n', 'c', 'h', 'w'],
    [1, 3, 18, 24],
  ],
  [
    ['n', 3, 9, 'w'],
    [1, 3, 9, 12],
  ],
  [
    [1, 'h', 48, 4],
    [1, 36, 48, 4],
  ],
  [
    ['n', 28, 28],
    [1, 28, 28],
  ],
  [
    [8, 6],
    [8, 6],
  ],
])('an input of shape %j gets %j', ([shape, dims], { cli }) => {
  expect(received(cli, shape ? { shape } : {}, COLOUR).dims).toEqual(dims);
});

test('floats are scaled, reordered and normalized, channel by channel', ({ cli }) => {
  const pixels = pillow('colour').data as Uint8Array;
  const planes = (value: (pixel: number, channel: number) => number, order: number[]) =>
    Float32Array.from({ length: pixels.length }, (_, i) => {
      const channel = Math.floor(i / (18 * 24));
      return value(Number(pixels[(i % (18 * 24)) * 3 + Number(order[channel])]), channel);
    });
  expect(received(cli, {}, COLOUR).data).toEqual(planes((pixel) => pixel / 255, [0, 1, 2]));
  expect(received(cli, {}, `${COLOUR} --bgr --scale 255 --mean -10,20,30 --std 4`).data).toEqual(
    planes((pixel, channel) => (pixel - Number([-10, 20, 30][channel])) / 4, [2, 1, 0]),
  );
});

test('an input of one channel gets the brightness', ({ cli }) => {
  const { data } = received(cli, { type: 'uint8', shape: ['h', 'w', 1] }, COLOUR);
  const tripled = Uint8Array.from([...(data as Uint8Array)].flatMap((grey) => [grey, grey, grey]));
  expect(largestGap({ ...pillow('grey'), data: tripled }, pillow('grey'))).toBeLessThanOrEqual(1);
});

describe('a free size', () => {
  const FREE = { shape: [1, 3, 'h', 'w'] };

  test.for([
    ['--multiple 16', [16, 32]],
    ['--multiple 16 --letterbox', [32, 32]],
    ['--resize 64 --letterbox', [64, 64]],
    ['--resize 64 --letterbox --multiple 16', [48, 64]],
  ] as const)('with %s is %j', ([words, sides], { cli }) => {
    expect(received(cli, FREE, `${COLOUR} ${words}`).dims).toEqual([1, 3, ...sides]);
  });

  test('is needed for --multiple', ({ cli }) => {
    expect(refusal(cli, { shape: [1, 3, 8, 8] }, `${COLOUR} --multiple 4`).code).toBe(
      'invalid_argument',
    );
  });
});

test('a letterbox keeps the proportions, between margins', ({ cli }) => {
  cli.write('wide.png', writePng(plain(8, 4, [200, 200, 200])));
  const rows = (...levels: number[]) =>
    Uint8Array.from(levels.flatMap((level) => [level, level, level, level]));
  const input = { type: 'uint8', shape: [1, 1, 4, 4] } as const;
  expect(received(cli, input, 'wide.png --letterbox').data).toEqual(rows(114, 200, 200, 114));
  expect(received(cli, input, 'wide.png --letterbox --pad 0').data).toEqual(rows(0, 200, 200, 0));
});

describe('an image is refused', () => {
  test('if any byte of a PNG is wrong', ({ cli }) => {
    const bytes = readFileSync(`${FILES}/colour.png`);
    cli.output('mkdir damaged');
    bytes.forEach((byte, at) => cli.write(`damaged/${at}.png`, bytes.with(at, byte ^ 4)));
    received(cli, PIXELS, COLOUR);
    expect(
      JSON.parse(cli.shell('twinfer run model.onnx --input damaged --json').stdout).failed,
    ).toBe(bytes.length);
  });

  test("if a PNG's pixels do not match their own checksum", ({ cli }) => {
    const changed = (rows: Buffer) => Buffer.from(rows.with(10, 99));
    const checksumApart = (rows: Buffer) => [changed(rows).subarray(0, -4), rows.subarray(-4)];
    for (const edit of [(rows: Buffer) => [changed(rows)], checksumApart]) {
      cli.write('x.png', writePng(plain(4, 4), edit));
      expect(refusal(cli, {}, 'x.png').message).toContain('cannot be decoded');
    }
  });

  test.for([
    ['HEIC', '\0\0\0\x18ftypheic\0\0\0\0'],
    ['AVIF', '\0\0\0\x1cftypavif\0\0\0\0'],
    ['GIF', 'GIF89a'],
    ['TIFF', 'II*\0\x08\0\0\0'],
    ['Ogg', 'OggS\0'],
  ] as const)('by its name if it is %s, whatever the file is called', ([name, start], { cli }) => {
    cli.write('photo.jpg', start);
    expect(refusal(cli, {}, 'photo.jpg')).toEqual({
      code: 'unsupported',
      message: expect.stringContaining(`it is ${name}, which`),
    });
  });

  test.for([
    'colour.png',
    'baseline.jpg',
    'progressive.jpg',
    'images/lossy.webp',
    'images/colour.bmp',
  ])('if %s is cut short', (file, { cli }) => {
    expect(refusal(cli, {}, `<(head -c -60 "$FILES"/${file})`)).toEqual({
      code: 'invalid_input',
      message: expect.stringContaining('cannot be decoded'),
    });
  });

  test('if it claims to be huge', ({ cli }) => {
    cli.output('cp "$FILES"/baseline.jpg huge.jpg');
    const bytes = cli.read('huge.jpg');
    cli.write(
      'huge.jpg',
      bytes.fill(0x4e, bytes.indexOf('ffc0', 0, 'hex') + 5, bytes.indexOf('ffc0', 0, 'hex') + 9),
    );
    expect(refusal(cli, {}, 'huge.jpg').message).toContain('not 20046x20046');
    expect(refusal(cli, {}, `${COLOUR} --resize 60000`).code).toBe('limit_exceeded');
  });

  test('if the input or the options do not suit it', ({ cli }) => {
    expect(refusal(cli, { shape: [1, 784] }, COLOUR).message).toContain(
      "[1,784], is not an image's",
    );
    expect(refusal(cli, { type: 'int8' }, COLOUR).message).toContain('int8 cannot hold');
    expect(refusal(cli, PIXELS, `${COLOUR} --mean 0.5`).message).toContain(
      'takes pixels as they are',
    );
    expect(refusal(cli, {}, `${COLOUR} --std 1,2`).message).toContain('has 3 channels');
  });
});
