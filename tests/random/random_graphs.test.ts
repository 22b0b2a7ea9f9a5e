// The optimiser never changes the answer. TWINFER_SEEDS=1-5000 runs more graphs, and =17 runs one.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { afterAll, expect, test } from 'vitest';

import { readCase, type Case, type Tensors } from '../../harness/case_folder.ts';
import { findError } from '../../harness/closeness.ts';
import { writeNpy } from '../../harness/npy.ts';
import { buildModel } from '../../harness/onnx_builder.ts';
import { cliTarget, NATIVE_CLI } from '../targets/equality/runners/cli.ts';
import { nodeTarget } from '../targets/equality/runners/node.ts';
import { runSamples, type Backend, type Target } from '../targets/equality/runners/target.ts';
import type { Graph } from './graph.ts';
import { randomGraph } from './random_graph.ts';

/** Integers and bools must be equal. */
const TOLERANCE = { of_largest: 1e-4 };
const FOLDER = fileURLToPath(new URL('../../build/random', import.meta.url));

// onnxruntime reads this as it loads.
process.env.ORT_DISABLE_TELEMETRY = '1';
const ort = await import('onnxruntime-node');

const native = cliTarget({ name: 'native', cli: process.env.TWINFER_CLI ?? NATIVE_CLI });
const wasm = nodeTarget('wasm', process.execPath, ['unfused']);
afterAll(() => wasm.close());

function seeds(): number[] {
  const range = process.env.TWINFER_SEEDS ?? '1-100';
  if (!/^\d+(-\d+)?$/.test(range)) throw new Error('TWINFER_SEEDS must be like 17 or 1-5000');
  const [first = 0, last = first] = range.split('-').map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function writeCase(folder: string, graph: Graph): Case {
  const inputs = path.join(folder, 'samples', 'random', 'inputs');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(inputs, { recursive: true });
  writeFileSync(path.join(folder, 'model.onnx'), buildModel(graph.describe()));
  for (const [name, tensor] of Object.entries(graph.feeds)) {
    writeNpy(path.join(inputs, `${name}.npy`), tensor);
  }
  return readCase(folder);
}

async function runTwinfer(testCase: Case, target: Target, backend: Backend, threads = 1) {
  const arithmetic = backend === 'cpu' ? (target.arithmetics[0] ?? 'unfused') : 'unfused';
  const [result] = await runSamples({ target, testCase, backend, arithmetic, threads });
  return result?.outputs ?? {};
}

async function runOnnxruntime(testCase: Case, feeds: Tensors): Promise<Tensors> {
  const session = await ort.InferenceSession.create(testCase.model, {
    graphOptimizationLevel: 'disabled',
    intraOpNumThreads: 1,
    logSeverityLevel: 3,
  });
  try {
    const tensors = Object.entries(feeds).map(
      ([name, { type, data, dims }]) => [name, new ort.Tensor(type, data, dims)] as const,
    );
    return (await session.run(Object.fromEntries(tensors))) as Tensors;
  } finally {
    await session.release();
  }
}

test.for(seeds())('the graph of seed %i', async (seed) => {
  const graph = randomGraph(seed);
  const testCase = writeCase(path.join(FOLDER, String(seed)), graph);
  const reference = await runTwinfer(testCase, native, 'reference');
  const others = {
    'the cpu backend, natively': await runTwinfer(testCase, native, 'cpu', 1 + (seed % 3)),
    'the cpu backend, in wasm': await runTwinfer(testCase, wasm, 'cpu'),
    onnxruntime: await runOnnxruntime(testCase, graph.feeds),
  };
  const problems = Object.entries(others).flatMap(([engine, outputs]) =>
    graph.describe().outputs.flatMap(({ name }) => {
      const [actual, expected] = [outputs[name], reference[name]];
      const problem = actual && expected ? findError(actual, expected, TOLERANCE) : 'is missing';
      return problem ? [`from ${engine}: "${name}" ${problem}`] : [];
    }),
  );
  expect(problems, `differences from the reference on ${testCase.folder}`).toEqual([]);
  rmSync(testCase.folder, { recursive: true });
});
