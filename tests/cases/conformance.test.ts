// Each case gives the right values. tests/targets/equality carries that over to the other targets.
import { afterAll, describe, expect, test } from 'vitest';

import { generatedCases, readJson, readTensors } from '../../harness/case_folder.ts';
import { findError, findStrayNan, type Tolerance } from '../../harness/closeness.ts';
import { cliTarget, NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import { nodeTarget } from '../targets/equality/runners/node.ts';
import {
  runSamples,
  type Arithmetic,
  type Backend,
  type Target,
} from '../targets/equality/runners/target.ts';

const native = cliTarget({ name: 'native', cli: NATIVE_CLI });
const node = nodeTarget('Node', process.execPath, ['unfused']);
afterAll(() => node.close());

const ENGINES: [string, Target, Backend, Arithmetic][] = [
  ['reference backend', native, 'reference', 'unfused'],
  ['cpu backend, natively', native, 'cpu', native.arithmetics[0] ?? 'unfused'],
  // The package runs all of a case's samples in one session.
  ['cpu backend, in wasm', node, 'cpu', 'unfused'],
];

describe.for(ENGINES)('%s', ([, target, backend, arithmetic]) => {
  for (const testCase of generatedCases('single')) {
    test(testCase.name, async () => {
      const tolerance = readJson(testCase, 'tolerance.json') as Tolerance;
      const results = await runSamples({ target, testCase, backend, arithmetic, threads: 1 });
      for (const { sample, outputs } of results) {
        const expected = readTensors(sample, 'outputs');
        expect(Object.keys(outputs)).toEqual(expect.arrayContaining(Object.keys(expected)));
        const problems = Object.entries(outputs).flatMap(([name, actual]) => {
          const wanted = expected[name];
          const problem = (wanted && findError(actual, wanted, tolerance)) ?? findStrayNan(actual);
          return problem ? [`sample "${sample.name}": output "${name}" ${problem}`] : [];
        });
        if (problems.length > 0) expect.fail(problems.join('\n'));
      }
    });
  }
});
