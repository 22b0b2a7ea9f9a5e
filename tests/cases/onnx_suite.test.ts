// ONNX's whole suite, as it ships, through `twinfer check`: nothing is silently wrong.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import path from 'node:path';

import { describe, expect, test } from 'vitest';

import { CASES_FOLDER, generatedCases } from '../../harness/case_folder.ts';
import { NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import exceptions from './onnx_exceptions.json' with { type: 'json' };

const SETS = ['node', 'simple'];

/** Training, and image decoding. */
const LEFT_OUT = /^test_(adagrad|adam|(nesterov_)?momentum|gradient|image_decoder)/;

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
    expect(named('refused').filter((name) => !LEFT_OUT.test(name))).toEqual([]);
    // conformance.test.ts and the equality suite take those of plain numbers to every other target.
    const carried = generatedCases('single')
      .filter(({ name }) => name.startsWith('onnx.'))
      .map(({ name }) => name.replace('onnx.', 'test_'));
    const strings = readdirSync(path.join(CASES_FOLDER, 'onnx/strings'));
    const rest = [...named('passed'), ...named('wrong')].filter(
      (name) => !carried.includes(name) && !strings.includes(`${name}.json`),
    );
    expect(rest.filter((name) => !/seq|opt/.test(name))).toEqual([]);
  });
});

test('docs/operators.md is current; `npx vitest run tests/cases/onnx_suite -u` writes it', async () => {
  const { operators } = twinfer('info') as { operators: string[] };
  const list = (names: string[]) => names.map((name) => `\`${name}\``).join(', ');
  const inDomain = (prefix: string) =>
    list(
      operators.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length)),
    );
  await expect(`# Operators

<!-- tests/cases/onnx_suite.test.ts writes this page from the engine's own list. -->

Look here to see whether twinfer can run a model.

twinfer reads ONNX's opsets 1 to 29, with each operator's older forms, and inlines a model's own
functions. \`twinfer info MODEL --nodes\` lists all that a model needs and twinfer lacks.

| Values | Taken by |
|---|---|
| float16, bfloat16, float32, float64, bool, and integers of 8 to 64 bits | Any operator that ONNX allows |
| Integers of 2 and 4 bits, and floats of 4 and 8 | Casts, quantization and reshaping. The 8-bit floats can also be moved, as by \`Gather\` |
| Strings | Their own operators, casts, \`Equal\`, \`Unique\`, and those that only move elements |
| Sequences, optionals and maps | Their own operators. [Python](python.md#values) and [C++](cpp.md#strings-sequences-and-maps) feed and fetch them; [JavaScript](javascript.md#strings-and-other-values) fetches some |
| Sparse initializers and constants | Any operator: loading makes them dense |

## Default domain

${list(operators.filter((name) => !name.includes('.')))}

These include the experimental operators of early models, such as \`ImageScaler\`. Of \`ai.onnx.preview\`
there is ${inDomain('ai.onnx.preview.')}.

\`StringNormalizer\` changes case by Unicode's one-to-one mappings, whatever its \`locale\`. Patterns have
RE2's syntax, and one search takes time linear in the text.

## \`ai.onnx.ml\`

${inDomain('ai.onnx.ml.')}

[Classical models](classical.md) has more on these.

## onnxruntime's \`com.microsoft\` domain

${inDomain('com.microsoft.')}

\`DynamicQuantizeLSTM\` dequantizes its weights and computes in float32. onnxruntime also rounds the
input and each state to 8 bits.

\`MatMulNBits\` uses its packed zero points also when it has \`g_idx\`. onnxruntime 1.32 then takes 8 for
each on a CPU, and gives twinfer's answer only if they are floats.

## Refused by name

- Training, image decoding, complex numbers and the 6-bit floats.
- An \`.ort\` file. Use the \`.onnx\` file that it was made from.
- onnxruntime's operators that generate text, such as \`BeamSearch\`, and the inputs by which they share a cache with attention. Also its sparse and paged attention, and batches of unequal length in one list.
- The formats of \`DequantizePacked\` that need a large codebook (\`iq1\`, \`iq2\` and \`iq3\`), and \`tq1_0\`, \`nvfp4\`, \`q1_0\` and \`q2_0\`.
- In a pattern, \`\\p\`, \`\\P\`, \`\\C\` and \`\\Q\`.
- Strings that \`Scan\` or \`Loop\` would stack, or that would be joined from a sequence or split into one.
- As a model's input or output: a sparse tensor, containers within containers, or one of 16-bit floats. A sequence of maps can be an output.
- An attribute that its operator does not know, unless its name begins with two underscores, which ONNX
  keeps for tools.
- The \`sequence_lens\` that \`Scan\` had in opset 8.

## Where ONNX's tests expect another answer

${Object.entries(exceptions)
  .map(([reason, names]) => `- ${list(names)}. ${reason}`)
  .join('\n')}
`).toMatchFileSnapshot('../../docs/operators.md');
});
