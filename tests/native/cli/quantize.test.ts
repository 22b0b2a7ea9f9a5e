// `calibrate` and `quantize`. The engine's tests cover the arithmetic.
import { describe, expect } from 'vitest';

import { readNpy } from '../../../harness/npy.ts';
import { DIGITS, FILES, test, type Workspace } from './cli.ts';
import { encodings, floats } from './models.ts';

const MODEL = '"$DIGITS"/digits.onnx --quiet';
const QUANTIZE = `twinfer quantize ${MODEL} -o q.onnx`;

/** The example digit in three strengths, and an image. */
function writeSamples(cli: Workspace): void {
  const digit = readNpy(`${DIGITS}/digit.npy`);
  cli.output('mkdir samples; cp "$FILES"/colour.png samples/C.PNG');
  for (const strength of [1, 0.8, 0.6]) {
    const data = (digit.data as Float32Array).map((ink) => ink * strength);
    cli.writeTensor(`samples/${String(strength)}.npy`, { ...digit, data });
  }
}

interface Layer {
  node: string;
  form: string;
  snr_db: number;
}

const forms = ({ layers }: { layers: Layer[] }) =>
  Object.fromEntries(layers.map(({ node, form }) => [node, form]));

describe('twinfer quantize', () => {
  test('writes a smaller model that reads the digit, and reports its layers worst first', ({
    cli,
  }) => {
    writeSamples(cli);
    const report = cli.json(`${QUANTIZE} --samples samples`);
    expect(report).toMatchObject({ file: 'q.onnx', bytes: cli.read('q.onnx').length });
    expect(report.bytes).toBeLessThan(report.source_bytes / 2);
    const ratios = report.layers.map((layer: Layer) => layer.snr_db);
    expect(ratios).toHaveLength(3);
    // 8 bits give about 40 dB. What a Relu drops after a layer is not that layer's error.
    expect(Math.min(...ratios)).toBeGreaterThan(30);
    expect(ratios).toEqual([...ratios].sort((a, b) => a - b));
    expect(
      cli.json('twinfer run q.onnx --input "$DIGITS"/digit.npy --top 1').outputs[0].top,
    ).toMatchObject([[{ class: 2 }]]);

    const { stdout, stderr } = cli.shell(
      'twinfer quantize "$DIGITS"/digits.onnx --samples samples -o q.onnx',
    );
    expect(stderr).toMatch(/^calibrating 1\/4\n/);
    expect(stdout).toMatch(/quantized 3 of 3 layers\n/);
    expect(stdout).toMatch(
      /top-1 agreement +KL divergence\nprobabilities +[\d.]+ +100.0% +0.0\d+\n/,
    );
    expect(stdout).toMatch(/a sample takes [\d.]+ ms here, and [\d.]+ in float/);
    expect(stdout).toMatch(
      /wrote q.onnx, [\d.]+ kB, [\d.]+% of [\d.]+ kB\ngood: the model keeps its answers; on 4 samples.*\n$/,
    );
  });

  test('says that nothing was measured without samples', ({ cli }) => {
    expect(cli.output(`${QUANTIZE} --mode dynamic_int8`)).toMatch(
      /\nunmeasured: nothing was measured/,
    );
  });

  test('writes a poor model only when asked to', ({ cli }) => {
    // A profile of far fainter ink clips the samples.
    writeSamples(cli);
    cli.output('mkdir faint');
    cli.writeTensor('faint/0.npy', floats([1, 1, 8, 8], Array(64).fill(0.01)));
    cli.output(`twinfer calibrate ${MODEL} --samples faint -o p`);
    const command = `${QUANTIZE} --samples samples --profile p`;
    expect(cli.error(`${command} --no-widen`).message).toMatch(/the result is poor/);
    expect(cli.list('.')).not.toContain('q.onnx');
    expect(cli.json(`${command} --no-widen --allow-poor`).verdict).toBe('poor');
    expect(cli.json(command).verdict).toBe('good');
  });

  test('costs the digits model at most half a point', ({ cli }) => {
    const table = readNpy(`${FILES}/digits.npy`).data as Uint8Array;
    const rows = Array.from({ length: 460 }, (_, i) => [...table.subarray(65 * i, 65 * (i + 1))]);
    const images = (some: number[][]) =>
      floats(
        [some.length, 1, 8, 8],
        some.flatMap((row) => row.slice(0, 64).map((ink) => ink / 16)),
      );
    const heldOut = rows.slice(100);
    cli.output('mkdir samples');
    cli.writeTensor('samples/trained_on.npy', images(rows.slice(0, 100)));
    cli.writeTensor('held_out.npy', images(heldOut));
    const percentRight = (model: string) => {
      const { top } = cli.json(`twinfer run ${model} --input held_out.npy --top 1`).outputs[0];
      return (
        (100 * heldOut.filter((row, i) => top[i][0].class === row[64]).length) / heldOut.length
      );
    };
    expect(percentRight(MODEL)).toBe(95);
    for (const mode of ['automatic', 'static_int8']) {
      cli.output(`${QUANTIZE} --samples samples --mode ${mode}`);
      expect(percentRight('q.onnx'), mode).toBeGreaterThanOrEqual(94.5);
    }
  });

  test('takes what calibrate wrote, however Windows saved it since', ({ cli }) => {
    writeSamples(cli);
    expect(cli.json(`twinfer calibrate ${MODEL} --samples samples -o p`)).toMatchObject({
      samples: 4,
      bytes: cli.read('p').length,
    });
    const models = encodings(cli.read('p').toString()).map((bytes) => {
      cli.write('p', bytes);
      expect(forms(cli.json(`${QUANTIZE} --profile p`)).convolved2).toBe('static int8');
      return cli.read('q.onnx').toString('hex');
    });
    expect(new Set(models).size).toBe(1);
  });

  test.for([
    ['--schema', ['asymmetric', 'symmetric', 'Symmetric-With-Uint8', 'power_of_two']],
    ['--calibration', ['min_max', 'kl_divergence']],
  ] as const)('gives another model for each %s', ([option, names], { cli }) => {
    writeSamples(cli);
    // Two of the schemas differ only on negative values, which --mean gives the image.
    const models = names.map((name) => {
      cli.output(`${QUANTIZE} --samples samples --mean 0.7 --mode static_int8 ${option} ${name}`);
      return cli.read('q.onnx').toString('hex');
    });
    expect(new Set(models).size).toBe(names.length);
  });

  test.for<[string, Record<string, string>]>([
    ['--mode dynamic_int8', { logits: 'dynamic int8' }],
    ['--mode weights_4bit --block-size 64', { logits: '4-bit weights' }],
    ['--samples samples --float-op Conv', { convolved1: 'float', convolved2: 'float' }],
    [
      '--samples samples --float-node logits --float-node convolved1',
      { convolved1: 'float', convolved2: 'static int8', logits: 'float' },
    ],
    [
      '--samples samples --min-snr 200',
      { convolved1: 'float', convolved2: 'float', logits: 'float' },
    ],
  ])('%s', ([words, expected], { cli }) => {
    writeSamples(cli);
    expect(forms(cli.json(`${QUANTIZE} ${words}`))).toMatchObject(expected);
  });

  test.for<[string, RegExp]>([
    [`${QUANTIZE} --mode static_int8`, /sample/],
    [`mkdir none; ${QUANTIZE} --samples none`, /"none" has no/],
    [`cp flat.npy samples; ${QUANTIZE} --samples samples`, /"samples\/flat.npy".*\[1,64\]/],
    [
      `cp nan.npy samples; twinfer calibrate ${MODEL} --samples samples -o q.onnx`,
      /"samples\/nan.npy".*NaN/,
    ],
    [`touch samples/z.png; ${QUANTIZE} --samples samples`, /"samples\/z.png": the file is empty/],
    [`echo nonsense >p; ${QUANTIZE} --profile p`, /cannot read the profile "p"/],
    [`${QUANTIZE} --mode dynamic_int8 --float-node nobody`, /"nobody"/],
    [`${QUANTIZE} --mode weights_4bit --block-size 33`, /33/],
    [`ulimit -f 1; ${QUANTIZE} --samples samples`, /cannot write "q.onnx"/],
    [
      `twinfer quantize ${MODEL} --samples samples -o once.onnx >/dev/null; twinfer quantize once.onnx -o q.onnx`,
      /already/,
    ],
    ['twinfer quantize absent.onnx -o absent/q.onnx', /cannot write "absent\/q.onnx"/],
  ])('leaves the old file after %s', ([line, message], { cli }) => {
    writeSamples(cli);
    cli.writeTensor('flat.npy', floats([1, 64], Array(64).fill(0)));
    cli.writeTensor('nan.npy', floats([1, 1, 8, 8], Array(64).fill(NaN)));
    cli.write('q.onnx', 'old');
    expect(cli.error(line).message).toMatch(message);
    expect(cli.read('q.onnx').toString()).toBe('old');
    expect(cli.list('.').filter((name) => name.startsWith('.'))).toEqual([]);
  });
});
