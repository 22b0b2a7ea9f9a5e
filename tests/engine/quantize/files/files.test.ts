// The files that the quantizer writes and reads.
import { fileURLToPath } from 'node:url';

import { expect } from 'vitest';

import { test } from '../../../native/cli/cli.ts';

const ROOT = fileURLToPath(new URL('../../../..', import.meta.url));

interface Finding {
  model: string;
  setting: string;
  snr: number;
  forms: string[];
  changedOutputs: string[];
  keepsDescription: boolean;
  opsets: [source: number, result: number];
}

function neededOpset({ model, setting }: Finding): number {
  if (setting.includes('weights_4bit')) return 0;
  const hasConvolutions = !/table|loop|stacked/.test(model);
  const isStatic = setting.includes('static') || (setting.includes('automatic') && hasConvolutions);
  return isStatic ? 13 : 11;
}

test('results pass onnx.checker, and give the float outputs in onnxruntime', ({ cli }) => {
  const { status, stdout, stderr } = cli.shell(
    `source "${ROOT}/tools/setup.sh" && venv=$(python_venv "${ROOT}/harness/graphs/requirements.txt") &&
    ORT_DISABLE_TELEMETRY=1 "$venv/bin/python" -B "${ROOT}/tests/engine/quantize/files/check_files.py" "$0" .`,
  );
  expect(status, stderr).toBe(0);
  const findings = JSON.parse(stdout) as Finding[];
  expect(findings).toHaveLength(72);
  for (const finding of findings) {
    const { model, setting, snr, changedOutputs, keepsDescription, opsets } = finding;
    const name = `${model}, ${setting}`;
    // One layer of 4 bits gives about 21 dB, and one of 8 bits about 40.
    expect.soft(snr, name).toBeGreaterThan(setting.includes('weights_4bit') ? 14 : 25);
    expect.soft(changedOutputs, name).toEqual([]);
    expect.soft(keepsDescription, name).toBe(true);
    expect.soft(opsets[1], name).toBe(Math.max(opsets[0], neededOpset(finding)));
  }
  const byDefault = findings.filter(({ setting }) => setting === '--mode automatic');
  expect(Object.fromEntries(byDefault.map(({ model, forms }) => [model, forms]))).toMatchObject({
    'transposed convolutions': ['ConvTranspose: int8 weights'],
    'recurrent layers': ['GRU: int8 weights', 'LSTM: int8 weights'],
    'stacked weights': ['Einsum: int8 weights', 'MatMul: dynamic int8', 'MatMul: int8 weights'],
    'float16, with a table and branches': ['Gather: int8 weights', 'MatMul: dynamic int8'],
    'convolutions in branches': ['Conv: int8 weights', 'Conv: static int8'],
    'a table tied to its head': [
      'Gather: 8-bit weights',
      'MatMul: 8-bit weights',
      'MatMul: dynamic int8',
    ],
  });
});

test.runIf(process.platform === 'linux' && process.arch === 'x64')(
  "onnxruntime's sums do not saturate on a CPU without VNNI",
  ({ cli }) => {
    const model = `${ROOT}/examples/digits/digits.onnx`;
    cli.output(`mkdir samples; cp "${ROOT}/examples/digits/calibration.npy" samples/x.npy`);
    cli.output(`twinfer quantize "${model}" --samples samples --quiet -o int8.onnx`);
    cli.output('twinfer run int8.onnx --input samples/x.npy --output-dir ours');
    const { status, stdout, stderr } = cli.shell(
      `source "${ROOT}/tools/setup.sh" && require_packages qemu-x86_64=qemu-user &&
      venv=$(python_venv "${ROOT}/harness/graphs/requirements.txt") &&
      ORT_DISABLE_TELEMETRY=1 qemu-x86_64 -cpu Haswell "$venv/bin/python" -B \
        "${ROOT}/tests/engine/quantize/files/both_engines.py" "${model}" int8.onnx samples/x.npy ours/probabilities.npy`,
    );
    expect(status, stderr).toBe(0);
    const [ours, theirs] = JSON.parse(stdout) as [number, number];
    expect(ours).toBeGreaterThan(40);
    expect(theirs).toBeGreaterThan(ours - 1);
  },
);

test('a stored profile of format 1 still serves its model', ({ cli }) => {
  const digits = `${ROOT}/examples/digits`;
  const profile = `${ROOT}/tests/engine/quantize/files/digits_format_1.profile`;
  cli.output(
    `twinfer quantize "${digits}/digits.onnx" --profile "${profile}" --quiet -o int8.onnx`,
  );
  cli.output(`twinfer run int8.onnx --input image="${digits}/digit.npy" --output-dir int8`);
  cli.output(
    `twinfer run "${digits}/digits.onnx" --input image="${digits}/digit.npy" --output-dir float`,
  );
  const read = (folder: string) =>
    Array.from(cli.readTensor(`${folder}/probabilities.npy`).data as Float32Array);
  expect(read('int8')).toEqual(read('float').map((x): unknown => expect.closeTo(x, 2)));
});
