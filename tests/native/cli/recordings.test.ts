import { readdirSync, readFileSync } from 'node:fs';

import { describe, expect } from 'vitest';

import { readNpy } from '../../../harness/npy.ts';
import { FILES, test } from './cli.ts';
import { copying, floats, received, refusal, wav } from './models.ts';

const RATE = '--sample-rate 8000';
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
    expect(received(cli, {}, `"$FILES"/${name}.wav ${RATE}`)).toEqual(floats([1, 4], SOUND));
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
  expect(received(cli, {}, `x.wav ${RATE}`)).toEqual(floats([1, 4], SOUND));
});

test.for(['00000080', '00f0ff7f', 'ffffffff', '00000000'])(
  'reads to the end where a recorder could only claim the length %s',
  (size, { cli }) => {
    cli.write('x.wav', changed(40, size));
    expect(received(cli, {}, `- ${RATE} < <(cat x.wav)`)).toEqual(floats([1, 4], SOUND));
  },
);

test("takes the input's rank, and adds silence to fill it", ({ cli }) => {
  const file = `"$FILES"/int16.wav ${RATE}`;
  expect(received(cli, { shape: ['samples'] }, file).dims).toEqual([4]);
  expect(received(cli, { shape: ['batch', 'samples', 1] }, file).dims).toEqual([1, 4, 1]);
  expect(received(cli, { shape: [1, 1, 6] }, file)).toEqual(floats([1, 1, 6], [...SOUND, 0, 0]));
  expect(refusal(cli, { shape: [1, 3] }, file).message).toContain('has shape [1,4]');
});

test.for<[string, Buffer]>([
  ['WebP image cannot be decoded', changed(8, '57454250')],
  ['is cut short', int16().subarray(0, -2)],
  ['cut short before its samples', int16().subarray(0, 40)],
  ['has no samples', changed(40, '00000000').subarray(0, 44)],
  ['or ADPCM, not MP3', changed(20, '5500')],
  ['header is damaged', changed(22, '0000')],
  ['is at 7 Hz', changed(24, '07000000')],
  ['do not fill its frames', changed(22, '0300')],
])('refuses a file with: %s', ([cause, bytes], { cli }) => {
  cli.write('x.wav', bytes);
  expect(refusal(cli, {}, `x.wav ${RATE}`).message).toContain(cause);
});

test.for(readdirSync(`${FILES}/sounds`).filter((name) => !name.endsWith('.npy')))(
  'reads %s as sox does',
  (name, { cli }) => {
    const expected = readNpy(`${FILES}/sounds/${name}.npy`);
    expect(received(cli, { shape: ['samples'] }, `"$FILES"/sounds/${name}`)).toEqual(expected);
  },
);

test('refuses a FLAC file that is cut short or has a wrong bit', ({ cli }) => {
  const bytes = readFileSync(`${FILES}/sounds/mono_24.flac`);
  cli.write('cut.flac', bytes.subarray(0, -40));
  expect(refusal(cli, {}, 'cut.flac').message).toMatch(/FLAC file is (cut short|damaged)/);
  bytes[bytes.length - 40]! ^= 1;
  cli.write('changed.flac', bytes);
  expect(refusal(cli, {}, 'changed.flac').message).toMatch(/FLAC file is (cut short|damaged)/);
});

describe('the sample rate', () => {
  const tone = (hertz: number, rate: number) =>
    Array.from({ length: rate / 10 }, (_, i) => Math.sin((2 * Math.PI * hertz * i) / rate));
  /** Away from the ends, where the filter meets silence. */
  const largestGap = (actual: Float32Array, expected: number[]) => {
    expect(actual).toHaveLength(expected.length);
    return Math.max(...expected.map((value, i) => Math.abs(value - actual[i]!)).slice(200, -200));
  };

  test.for([
    [44100, 16000, 440],
    [48000, 16000, 7000],
    [8000, 16000, 3400],
    [16000, 22050, 1000],
    [44110, 16000, 3000],
  ] as const)('goes from %i to %i Hz, and keeps a tone of %i Hz', ([from, to, hertz], { cli }) => {
    cli.write('x.wav', wav(tone(hertz, from), from));
    const { data } = received(cli, {}, `x.wav --sample-rate ${to}`);
    expect(largestGap(data as Float32Array, tone(hertz, to))).toBeLessThan(1e-4);
  });

  test.for([8000, 8500, 15000])(
    'lets no tone of %i Hz fold into 16 kHz sound',
    (hertz, { cli }) => {
      cli.write('x.wav', wav(tone(hertz + 10, 48000), 48000));
      const { data } = received(cli, {}, 'x.wav --sample-rate 16000');
      expect(largestGap(data as Float32Array, tone(0, 16000))).toBeLessThan(10 ** (-85 / 20));
    },
  );

  test("is the model's, unless it is given", ({ cli }) => {
    cli.write('x.wav', wav(tone(440, 48000), 48000));
    cli.writeModel({ ...copying({ name: 'x' }), properties: { Sample_Rate: '8000' } });
    expect(cli.json('twinfer run model.onnx --input x.wav').outputs[0].shape).toEqual([1, 800]);
    expect(
      cli.json('twinfer run model.onnx --input x.wav --sample-rate 24000').outputs[0].shape,
    ).toEqual([1, 2400]);
  });

  test('must be 16 kHz if it is unknown', ({ cli }) => {
    cli.write('x.wav', wav(SOUND, 16000));
    expect(received(cli, {}, 'x.wav')).toEqual(floats([1, 4], SOUND));
    cli.write('x.wav', wav(SOUND, 44100));
    expect(refusal(cli, {}, 'x.wav').message).toMatch(/at 44100 Hz.*--sample-rate/);
  });

  test('is known to calibrate, from the model or the flag', ({ cli }) => {
    const model = {
      inputs: [{ name: 'x', shape: [1, 800] }],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Relu', inputs: ['x'], outputs: ['y'] }],
    };
    const line = 'twinfer calibrate model.onnx --samples sounds -o ranges --quiet';
    cli.output('mkdir sounds');
    cli.write('sounds/x.wav', wav(tone(440, 48000), 48000));
    cli.writeModel(model);
    expect(cli.error(line).message).toContain('at 48000 Hz');
    expect(cli.json(`${line} ${RATE}`).samples).toBe(1);
    cli.writeModel({ ...model, properties: { sampling_rate: '8000' } });
    expect(cli.json(line).samples).toBe(1);
    expect(cli.error(`${line} --resize 8`).message).toContain('--resize applies to an image');
  });
});

test('an option takes effect, or is an error', ({ cli }) => {
  cli.write('x.wav', wav(SOUND, 16000));
  cli.writeTensor('x.npy', floats([1], [1]));
  expect(received(cli, {}, 'x.wav --scale 8 --mean 2 --std 2')).toEqual(
    floats([1, 4], [-5, -3, -1, 2]),
  );
  for (const [words, option] of [
    ['x.wav --resize 4', '--resize'],
    ['x.wav --bgr', '--bgr'],
    ['x.wav --mean 1,2,3', '--mean'],
    ['x.npy --scale 255', '--scale'],
    ['x.npy --letterbox', '--letterbox'],
    ['"$FILES"/colour.png --sample-rate 8000', '--sample-rate'],
  ] as const) {
    expect(refusal(cli, {}, words)).toEqual({
      code: 'invalid_argument',
      message: expect.stringContaining(option),
    });
  }
});
