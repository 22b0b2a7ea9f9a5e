import { readFileSync } from 'node:fs';

import { expect } from 'vitest';

import { FILES, test } from './cli.ts';
import { floats, received, refusal } from './models.ts';

const SOUND = [-1, -0.5, 0, 0.75];

/** Its format is at bytes 20 to 36, and its data's size at 40. */
const int16 = () => readFileSync(`${FILES}/int16.wav`);

function changed(offset: number, hex: string): Buffer {
  const bytes = int16();
  bytes.write(hex, offset, 'hex');
  return bytes;
}

test.for(['uint8', 'int16', 'int24', 'int32', 'float64', 'stereo_float32'])(
  'reads %s.wav',
  (name, { cli }) => {
    expect(received(cli, {}, `"$FILES"/${name}.wav`)).toEqual(floats([1, 4], SOUND));
  },
);

test('reads the extensible format, after a chunk of odd size', ({ cli }) => {
  const format = changed(20, 'feff').subarray(20, 36);
  const extension = Buffer.from('1600100004000000' + '0100000000001000800000aa00389b71', 'hex');
  const chunks = Buffer.from('LIST\x03\0\0\0abc\0fmt \x28\0\0\0');
  cli.write(
    'x.wav',
    Buffer.concat([int16().subarray(0, 12), chunks, format, extension, int16().subarray(36)]),
  );
  expect(received(cli, {}, 'x.wav')).toEqual(floats([1, 4], SOUND));
});

test('reads to the end where a recorder could not know the length', ({ cli }) => {
  cli.write('x.wav', changed(40, '00000080'));
  expect(received(cli, {}, '<(cat x.wav)')).toEqual(floats([1, 4], SOUND));
});

test("takes the input's rank, and adds silence to fill it", ({ cli }) => {
  const file = '"$FILES"/int16.wav';
  expect(received(cli, { shape: ['samples'] }, file).dims).toEqual([4]);
  expect(received(cli, { shape: ['batch', 'samples', 1] }, file).dims).toEqual([1, 4, 1]);
  expect(received(cli, { shape: [1, 1, 6] }, file)).toEqual(floats([1, 1, 6], [...SOUND, 0, 0]));
  expect(refusal(cli, { shape: [1, 3] }, file).message).toContain('has shape [1,4]');
});

test.for<[string, Buffer]>([
  ['is not WAV', changed(8, '57454250')],
  ['is cut short', int16().subarray(0, -2)],
  ['no "data" chunk', int16().subarray(0, 40)],
  ['format is cut short', changed(16, '04000000')],
  ['integers of 8 to 32 bits', changed(20, '5500')],
  ['do not fill its frames', changed(22, '0000')],
])('refuses a file with: %s', ([cause, bytes], { cli }) => {
  cli.write('x.wav', bytes);
  expect(refusal(cli, {}, 'x.wav').message).toContain(cause);
});
