// Usage: tsx bench/loading.ts CLI
// Times the loading and first run of graphs of two sizes, to show that the cost is linear.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { writeNpy, type PlainTensor } from '../harness/npy.ts';
import { buildModel, type NodeDescription } from '../harness/onnx_builder.ts';

const SIZES = [10_000, 100_000];

const tensor = (first: number): PlainTensor => ({
  type: 'float32',
  data: Float32Array.of(first, 0, 0, 0),
  dims: [1, 2, 1, 2],
});
const value = (index: number) => `v${String(index)}`;
const weight = (index: number) => `w${String(index)}`;
const layer = (op: string, index: number, ...others: string[]): NodeDescription => ({
  op,
  inputs: [value(index), ...others],
  outputs: [value(index + 1)],
});

/** Each gives the nodes that lead from the first value to the one numbered `count`. */
const GRAPHS: Record<string, (indices: number[]) => NodeDescription[]> = {
  'a chain, with a weight for each node': (indices) =>
    indices.map((index) => layer(index % 2 ? 'Add' : 'Mul', index, weight(index))),
  'a chain, stored backwards': (indices) => indices.map((index) => layer('Tanh', index)).reverse(),
  'convolutions and activations': (indices) =>
    indices.map((index) => (index % 2 ? layer('Relu', index) : layer('Conv', index, 'filters'))),
  'all side by side, and then summed': (indices) => [
    ...indices
      .slice(1)
      .map((index) => ({ op: 'Neg', inputs: [value(0)], outputs: [value(index)] })),
    { op: 'Sum', inputs: indices.map(value), outputs: [value(indices.length)] },
  ],
};

const [cli = 'build/native/twinfer'] = process.argv.slice(2);
const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-loading-'));
const [model, input] = [path.join(folder, 'model.onnx'), path.join(folder, 'input.npy')];
writeNpy(input, tensor(1));

function milliseconds(nodes: NodeDescription[]): number {
  const weights = nodes.flatMap(({ inputs }) => inputs.filter((name) => name.startsWith('w')));
  const initializers = Object.fromEntries(weights.map((name, index) => [name, tensor(index)]));
  initializers.filters = { ...tensor(1), dims: [2, 2, 1, 1] };
  const inputs = [{ name: value(0), shape: tensor(1).dims }];
  const outputs = [{ name: value(nodes.length) }];
  writeFileSync(model, buildModel({ inputs, outputs, nodes, initializers }));
  const start = performance.now();
  execFileSync(cli, ['run', model, '--threads', '1', '--input', `${value(0)}=${input}`]);
  return performance.now() - start;
}

for (const [name, nodesOf] of Object.entries(GRAPHS)) {
  const times = SIZES.map((size) => {
    const time = milliseconds(nodesOf(Array.from({ length: size }, (_, index) => index)));
    return `${size.toLocaleString('en')} nodes in ${time.toFixed(0).padStart(5)} ms`;
  });
  console.log(`${name.padEnd(38)}${times.join(', ')}`);
}
rmSync(folder, { recursive: true });
