// ONNX's whole suite, as it ships, through `twinfer check`: nothing is silently wrong.
import { spawnSync } from 'node:child_process';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { CASES_FOLDER, generatedCases } from '../../harness/case_folder.ts';
import { NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import exceptions from './onnx_exceptions.json' with { type: 'json' };

const SETS = ['node', 'simple'];

interface CaseResult {
  folder: string;
  verdict: string;
  cause?: string;
}

/** It expects the noise of a float32 transform, which the kernel has and the reference has not. */
const ROUNDS_AS_NUMPY = 'test_dft_inverse_opset19';

function twinfer(...words: string[]): unknown {
  const options = { encoding: 'utf8', maxBuffer: Infinity } as const;
  return JSON.parse(spawnSync(NATIVE_CLI, [...words, '--json'], options).stdout);
}

describe.for(['cpu', 'reference'])('%s backend', (backend) => {
  test('every case passes, is refused by name, or is a listed exception', () => {
    const folders = SETS.map((set) => path.join(CASES_FOLDER, 'onnx', set));
    const { cases } = twinfer('check', ...folders, '--backend', backend) as { cases: CaseResult[] };
    const named = (verdict: string) =>
      cases.filter((each) => each.verdict === verdict).map(({ folder }) => path.basename(folder));

    expect(cases.filter(({ verdict }) => verdict === 'failed')).toEqual([]);
    const excepted = Object.values(exceptions)
      .flat()
      .filter((name) => backend !== 'cpu' || name !== ROUNDS_AS_NUMPY);
    expect(named('wrong').sort()).toEqual(excepted.sort());
    // conformance.test.ts and the equality suite take the same cases to every other target.
    const carried = generatedCases('single')
      .filter(({ name }) => name.startsWith('onnx.'))
      .map(({ name }) => name.replace('onnx.', 'test_'));
    expect([...named('passed'), ...named('wrong')].sort()).toEqual(carried.sort());
  });
});

test('docs/operators.md is current; `npx vitest run tests/cases/onnx_suite -u` writes it', async () => {
  const { operators } = twinfer('info') as { operators: string[] };
  const list = (names: string[]) => names.map((name) => `\`${name}\``).join(', ');
  const microsoft = 'com.microsoft.';
  await expect(`# Operators

<!-- tests/cases/onnx_suite.test.ts writes this page from the engine's own list. -->

Look here to see whether twinfer can run a model.

twinfer reads ONNX's opsets 7 to 27, with each operator's older forms, and inlines a model's own
functions. \`twinfer info MODEL --nodes\` lists all that a model needs and twinfer lacks.

The element types are float16, bfloat16, float32, float64, bool, and signed and unsigned integers of
4 to 64 bits. The 4-bit types are for storage: casts, quantization and reshaping take them.

## Default domain

${list(operators.filter((name) => !name.startsWith(microsoft)))}

## onnxruntime's \`com.microsoft\` domain

${list(operators.filter((name) => name.startsWith(microsoft)).map((name) => name.slice(microsoft.length)))}

\`DynamicQuantizeLSTM\` dequantizes its weights and computes in float32. onnxruntime also rounds the
input and each state to 8 bits.

\`MatMulNBits\` uses its packed zero points also when it has \`g_idx\`. onnxruntime 1.32 then takes 8 for
each on a CPU, and gives twinfer's answer only if they are floats.

## Refused by name

- Strings, complex numbers, the 8-bit and 4-bit float types, 2-bit integers and sparse tensors.
- A sequence, optional or map as a model's input or output. Within a model, the first two work.
- Training, image decoding, TF-IDF, \`ai.onnx.ml\` and \`ai.onnx.preview\`.
- An attribute that its operator does not know, unless its name begins with two underscores, which ONNX
  keeps for tools.
- Opsets below 7, and the \`sequence_lens\` that \`Scan\` had in opset 8.

## Where ONNX's tests expect another answer

${Object.entries(exceptions)
  .map(([reason, names]) => `- ${list(names)}. ${reason}`)
  .join('\n')}
`).toMatchFileSnapshot('../../docs/operators.md');
});
