import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

import { calibrate, InferenceSession, quantize, type QuantizeOptions } from 'twinfer';
import { describe, expect, vi } from 'vitest';

import schema from '../../../node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js';
import { test } from '../../native/cli/cli.ts';
import { DIGIT_SAMPLES, DIGITS, writeSamples } from '../support/digit_samples.ts';

const FEW = DIGIT_SAMPLES.slice(0, 3);
const { image } = FEW[0]!;

function expectSameBytes(actual: Uint8Array, expected: Uint8Array): void {
  expect(Buffer.compare(actual, expected)).toBe(0);
}

/** Endless samples, which tell when they are no longer wanted. */
function endlessSamples(feeds: InferenceSession.FeedsType = { image }) {
  const state = { isClosed: false, samples: generate() };
  async function* generate() {
    try {
      for (;;) yield feeds;
    } finally {
      state.isClosed = true;
    }
  }
  return state;
}

describe('JavaScript and the CLI', () => {
  test.for<[string, QuantizeOptions]>([
    ['', {}],
    ['--mode static_int8 --schema symmetric', { mode: 'static_int8', schema: 'symmetric' }],
    [
      '--schema symmetric_with_uint8 --calibration min_max',
      { schema: 'symmetric_with_uint8', calibration: 'min_max' },
    ],
    [
      '--schema power_of_two --calibration kl_divergence',
      { schema: 'power_of_two', calibration: 'kl_divergence' },
    ],
    [
      '--float-op Gemm --float-node convolved1',
      { floatOperators: ['Gemm'], floatNodes: ['convolved1'] },
    ],
    ['--min-snr 60', { minSnrDb: 60 }],
    [
      '--mode weights_4bit --no-widen --allow-poor',
      { mode: 'weights_4bit', widen: false, allowPoor: true },
    ],
  ])('give the same model and report from samples: %s', async ([flags, options], { cli }) => {
    writeSamples(cli, DIGIT_SAMPLES);
    const native = cli.json(
      `twinfer quantize --quiet '${DIGITS}' --samples samples ${flags} -o out.onnx`,
    );
    const { model, report } = await quantize(DIGITS, { samples: DIGIT_SAMPLES, ...options });
    expectSameBytes(model, cli.read('out.onnx'));
    expect(report).toEqual({
      sourceBytes: readFileSync(DIGITS).length,
      quantizedBytes: model.length,
      outputSnrDb: expect.closeTo(native.output_snr_db),
      verdict: native.verdict,
      summary: native.summary,
      measuredSamples: native.measured_samples,
      outputs: [
        {
          name: 'probabilities',
          snrDb: expect.closeTo(native.outputs[0].snr_db),
          top1Agreement: native.outputs[0].top1_agreement,
          klDivergence: expect.closeTo(native.outputs[0].kl_divergence, 6),
        },
      ],
      speed: { floatMs: expect.any(Number), quantizedMs: expect.any(Number) },
      layers: native.layers.map(({ snr_db, ...rest }: { snr_db: number | null }) => ({
        reason: '',
        ...rest,
        snrDb: expect.closeTo(snr_db ?? Infinity),
      })),
    });
  });

  test.for<[string, QuantizeOptions]>([
    ['--mode dynamic_int8', { mode: 'dynamic_int8' }],
    ['--mode weights_4bit --block-size 64', { mode: 'weights_4bit', blockSize: 64 }],
  ])('give the same model without samples: %s', async ([flags, options], { cli }) => {
    cli.json(`twinfer quantize --quiet '${DIGITS}' ${flags} -o out.onnx`);
    const { model, report } = await quantize(DIGITS, options);
    expectSameBytes(model, cli.read('out.onnx'));
    expect(report).not.toHaveProperty('outputSnrDb');
    expect(report).toMatchObject({ verdict: 'unmeasured', outputs: [] });
  });

  test('give the same profile, and the same model from it', async ({ cli }) => {
    writeSamples(cli, DIGIT_SAMPLES);
    cli.json(`twinfer calibrate --quiet '${DIGITS}' --samples samples -o digits.profile`);
    cli.json(`twinfer quantize --quiet '${DIGITS}' --profile digits.profile -o out.onnx`);
    const profile = await calibrate(DIGITS, DIGIT_SAMPLES);
    expect(profile).toBe(cli.read('digits.profile').toString());
    for (const text of [profile, `\ufeff${profile.replaceAll('\n', '\r\n')}`]) {
      expectSameBytes((await quantize(DIGITS, { profile: text })).model, cli.read('out.onnx'));
    }
  });
});

test('the quantized model reads the digits', async () => {
  const { model } = await quantize(DIGITS, { samples: DIGIT_SAMPLES.slice(5) });
  const session = await InferenceSession.create(model);
  const answers = [];
  for (const feeds of DIGIT_SAMPLES.slice(0, 5)) {
    const chances = (await session.run(feeds)).probabilities!.data as Float32Array;
    for (const row of [chances.subarray(0, 10), chances.subarray(10)]) {
      answers.push(row.indexOf(Math.max(...row)));
    }
  }
  await session.release();
  // The data set begins with one of each, in order.
  expect(answers).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
});

test("samples may be async and reuse one array, and the caller's arrays stay whole", async () => {
  // Large enough that a message could take it, rather than copy it.
  const reused = { ...image, dims: [100, 1, 8, 8], data: new Float32Array(6400) };
  const filled = (level: number) => ({ image: { ...reused, data: reused.data.map(() => level) } });
  async function* refill() {
    for (const level of [0.25, 1]) {
      reused.data.fill(level);
      yield { image: reused };
    }
  }
  const bytes = new Uint8Array(readFileSync(DIGITS));
  expect(await calibrate(bytes, refill())).toBe(await calibrate(DIGITS, [0.25, 1].map(filled)));
  expectSameBytes(bytes, readFileSync(DIGITS));
  expect(reused.data).toHaveLength(6400);
});

test('external data is found beside the model, or given', async ({ cli }) => {
  const { ModelProto, TensorProto } = schema.onnx;
  const split = ModelProto.decode(readFileSync(DIGITS));
  const weight = split.graph!.initializer!.find(({ name }) => name === 'dense')!;
  const data = weight.rawData!;
  delete weight.rawData;
  weight.dataLocation = TensorProto.DataLocation.EXTERNAL;
  weight.externalData = [{ key: 'location', value: 'dense.bin' }];
  cli.write('split.onnx', ModelProto.encode(split).finish());
  cli.write('dense.bin', data);

  const mode = 'dynamic_int8';
  const { model } = await quantize(DIGITS, { mode });
  expectSameBytes((await quantize(cli.path('split.onnx'), { mode })).model, model);
  const [blob, externalData] = [
    new Blob([new Uint8Array(cli.read('split.onnx'))]),
    [{ path: 'dense.bin', data }],
  ];
  expectSameBytes((await quantize(blob, { mode, externalData })).model, model);
  await expect(quantize(blob, { mode })).rejects.toThrow(/"dense.bin" is missing/);
});

test('require gives them too, and a job keeps Node alive only until it ends', () => {
  const script = `
    const { quantize } = require(${JSON.stringify(createRequire(import.meta.url).resolve('twinfer'))});
    quantize(${JSON.stringify(DIGITS)}, { mode: 'dynamic_int8' })
      .then(({ report }) => console.log(report.layers[0].op))
      .then(() => quantize('absent.onnx'))
      .catch(({ code }) => console.log(code));`;
  const output = execFileSync(process.execPath, ['-e', script], {
    encoding: 'utf8',
    timeout: 60_000,
  });
  expect(output).toMatch(/^(Gemm|Conv)\nio\n$/);
});

describe('control', () => {
  test('progress counts bytes, then samples, then the stages of quantizing', async () => {
    const reports: { stage: string; loaded: number; total: number | undefined }[] = [];
    await quantize(DIGITS, { samples: FEW, onProgress: (progress) => reports.push(progress) });
    const [first, second, ...later] = new Set(reports.map(({ stage }) => stage));
    expect([first, second]).toEqual(['load', 'calibrate']);
    expect(later).not.toEqual([]);
    expect(reports.filter(({ stage }) => stage === 'calibrate')).toEqual(
      [1, 2, 3].map((loaded) => ({ stage: 'calibrate', loaded, total: 3 })),
    );
    expect(reports.filter(({ loaded, total = -1 }) => loaded > total)).toEqual([]);
  });

  test('an abort rejects with its reason, and closes the samples', async () => {
    const [controller, endless] = [new AbortController(), endlessSamples()];
    const calibrating = calibrate(DIGITS, endless.samples, {
      signal: controller.signal,
      onProgress({ stage, loaded }) {
        if (stage === 'calibrate' && loaded === 5) controller.abort('enough');
      },
    });
    await expect(calibrating).rejects.toMatchObject({
      name: 'AbortError',
      code: 'cancelled',
      cause: 'enough',
      message: 'calibrate() was cancelled',
    });
    await expect.poll(() => endless.isClosed).toBe(true);
  });

  test('an abort does not wait for a sample that never comes', async () => {
    const controller = new AbortController();
    async function* stalled() {
      yield { image };
      controller.abort();
      await new Promise(() => undefined);
    }
    const quantizing = quantize(DIGITS, { samples: stalled(), signal: controller.signal });
    await expect(quantizing).rejects.toMatchObject({ code: 'cancelled' });
  });

  test('a signal that is aborted already starts nothing', async () => {
    const [onProgress, signal] = [vi.fn(), AbortSignal.abort()];
    await expect(calibrate(DIGITS, FEW, { signal, onProgress })).rejects.toThrow('cancelled');
    expect(onProgress).not.toHaveBeenCalled();
  });

  test("what the caller's own code throws comes back as it is", async () => {
    const error = new Error('the camera is off');
    const fail = () => {
      throw error;
    };
    await expect(calibrate(DIGITS, { [Symbol.iterator]: fail })).rejects.toBe(error);
    await expect(calibrate(DIGITS, FEW, { onProgress: fail })).rejects.toBe(error);
  });

  test('a misspelt option draws a warning', async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
    await quantize(DIGITS, { mode: 'weights_4bit', blocksize: 64 } as QuantizeOptions);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/"blocksize".*"blockSize"/)]]);
    warn.mockRestore();
  });
});

describe('errors', () => {
  const withSecond = (second: unknown) => ({ samples: [{ image }, second] });
  const withNaN = { ...image, data: image.data.with(7, NaN) };

  test.for<[string, unknown, string, RegExp]>([
    ['no samples', {}, 'invalid_argument', /needs samples or a profile/],
    ['empty samples', { samples: [] }, 'invalid_argument', /no samples/],
    ['one sample, not in a list', { samples: { image } }, 'invalid_argument', /iterable of feeds/],
    ['a folder for samples', { samples: 'photos' }, 'invalid_argument', /not String/],
    ['a bare tensor', withSecond(image), 'invalid_input', /^sample 2: feeds must be/],
    ['a NaN', withSecond({ image: withNaN }), 'invalid_input', /^sample 2: .*"image".*NaN/],
    [
      'a wrong shape',
      withSecond({ image: { ...image, dims: [2, 64] } }),
      'invalid_input',
      /^sample 2: .*\[2,64\].*\[batch,1,8,8\]/,
    ],
    ['a missing input', withSecond({}), 'invalid_input', /^sample 2: .*"image"/],
    ['a wrong name', withSecond({ picture: image }), 'invalid_input', /^sample 2: .*"picture"/],
    ['a wrong mode', { mode: 'int8' }, 'invalid_argument', /mode must be one of automatic, /],
    ['a wrong block size', { mode: 'weights_4bit', blockSize: 7 }, 'invalid_argument', /not 7/],
    ['a huge block size', { blockSize: 2 ** 32 + 32 }, 'invalid_argument', /blockSize/],
    ['a budget of NaN', { minSnrDb: NaN }, 'invalid_argument', /minSnrDb/],
    ['a bare name', { floatNodes: 'logits' }, 'invalid_argument', /must be an array/],
    ['an unknown node', { samples: FEW, floatNodes: ['é'] }, 'invalid_argument', /no node "é"/],
    ['bytes for a profile', { profile: new Uint8Array(4) }, 'invalid_argument', /Uint8Array/],
    ['a path for a profile', { profile: 'a.profile' }, 'invalid_argument', /not a profile/],
    ['samples for options', FEW, 'invalid_argument', /options must be an object/],
  ])('%s', async ([, options, code, message]) => {
    await expect(quantize(DIGITS, options as QuantizeOptions)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('a bad sample closes the samples', async () => {
    const endless = endlessSamples({ image: withNaN });
    await expect(calibrate(DIGITS, endless.samples)).rejects.toThrow(/^sample 1: /);
    expect(endless.isClosed).toBe(true);
  });

  test("a profile that is cut short, or another model's", async () => {
    const profile = await calibrate(DIGITS, FEW);
    await expect(quantize(DIGITS, { profile: profile.slice(0, 900) })).rejects.toThrow(
      /damaged at line/,
    );
    const other = schema.onnx.ModelProto.decode(readFileSync(DIGITS));
    other.graph!.initializer![0]!.rawData![0]! ^= 1;
    const model = schema.onnx.ModelProto.encode(other).finish();
    await expect(quantize(model, { profile })).rejects.toThrow(/another model/);
  });

  test('a model that is missing, broken or quantized already', async () => {
    const samples = FEW;
    await expect(calibrate('absent.onnx', samples)).rejects.toMatchObject({ code: 'io' });
    const half = readFileSync(DIGITS).subarray(0, 12_000);
    await expect(calibrate(half, samples)).rejects.toMatchObject({ code: 'invalid_model' });
    const { model } = await quantize(DIGITS, { samples });
    await expect(quantize(model, { samples })).rejects.toThrow(/quantized already/);
  });
});
