// Tiny models whose answers can be worked out on paper.
import { buildModel, type NodeDescription } from '../../../harness/onnx_builder.ts';

export function floats(values: number[], dims = [values.length]) {
  return { type: 'float32', data: Float32Array.from(values), dims } as const;
}

/** sum = a + b, and product = a * b. */
export const SUM_AND_PRODUCT = buildModel({
  inputs: [
    { name: 'a', shape: ['batch', 2] },
    { name: 'b', shape: [2] },
  ],
  outputs: [
    { name: 'sum', shape: ['batch', 2] },
    { name: 'product', shape: ['batch', 2] },
  ],
  nodes: [
    { op: 'Add', name: 'adder', inputs: ['a', 'b'], outputs: ['sum'] },
    { op: 'Mul', name: 'multiplier', inputs: ['a', 'b'], outputs: ['product'] },
  ],
});

export const FEEDS = { a: floats([1, 2, 3, 4], [2, 2]), b: floats([10, 100]) };
export const SUM = floats([11, 102, 13, 104], [2, 2]);
export const PRODUCT = floats([10, 200, 30, 400], [2, 2]);

/** y = -(1 + 2^-11) + (1 + 2^-12)^2, which is 2^-24 unless the square is rounded first. */
export const ROUNDING = {
  model: buildModel({
    inputs: [{ name: 'x', shape: [1, 2] }],
    outputs: [{ name: 'y' }],
    initializers: { w: floats([-(1 + 2 ** -11), 1 + 2 ** -12], [2, 1]) },
    nodes: [{ op: 'MatMul', inputs: ['x', 'w'], outputs: ['y'] }],
  }),
  x: [1, 1 + 2 ** -12],
  fused: { arithmetic: 'fused', y: 2 ** -24 },
  unfused: { arithmetic: 'unfused', y: 0 },
};

/** y = table[index]. An index out of range fails in the middle of a run. */
export function lookup(table: Float32Array): Uint8Array {
  return buildModel({
    inputs: [{ name: 'index', type: 'int64', shape: ['count'] }],
    outputs: [{ name: 'y' }],
    initializers: { table: { type: 'float32', data: table, dims: [table.length] } },
    nodes: [{ op: 'Gather', name: 'lookup', inputs: ['table', 'index'], outputs: ['y'] }],
  });
}

export function indices(...values: number[]) {
  const data = BigInt64Array.from(values, BigInt);
  return { index: { type: 'int64', data, dims: [values.length] } } as const;
}

const LINKS = 40;

/** Forty nodes in a row, each of which adds x[0] to x[1]. A run can pause between any two. */
export const CHAIN = {
  model: buildModel({
    inputs: [{ name: 'x0', shape: [1, 2] }],
    outputs: [{ name: `x${String(LINKS)}` }],
    initializers: { shear: floats([1, 1, 0, 1], [2, 2]) },
    nodes: Array.from({ length: LINKS }, (_, link) => ({
      op: 'MatMul',
      inputs: [`x${String(link)}`, 'shear'],
      outputs: [`x${String(link + 1)}`],
    })),
  }),
  feeds: { x0: floats([3, 1], [1, 2]) },
  outputs: { x40: floats([3, 121], [1, 2]) },
};

/** A decoder's cache: present = past followed by token, and picked = present[:, index]. */
export const CACHE = buildModel({
  inputs: [
    { name: 'past', shape: [2, 'length'] },
    { name: 'token', shape: [2, 1] },
    { name: 'index', type: 'int64', shape: [1] },
  ],
  outputs: [{ name: 'present' }, { name: 'picked' }],
  nodes: [
    { op: 'Concat', inputs: ['past', 'token'], outputs: ['present'], attributes: { axis: 1 } },
    { op: 'Gather', inputs: ['present', 'index'], outputs: ['picked'], attributes: { axis: 1 } },
  ],
});

/** A Loop of `turns` turns, in which `step` makes `${name}_after` of `${name}_before`. */
function loop(name: string, start: string, step: NodeDescription): NodeDescription {
  const [going, goesOn] = [`${name}_going`, `${name}_goes_on`];
  const body = {
    inputs: [
      { name: `${name}_turn`, type: 'int64', shape: [] },
      { name: going, type: 'bool', shape: [] },
      { name: `${name}_before`, shape: [1] },
    ],
    outputs: [{ name: goesOn, type: 'bool' }, { name: step.outputs[0]! }],
    nodes: [{ op: 'Identity', inputs: [going], outputs: [goesOn] }, step],
  } as const;
  return { op: 'Loop', inputs: ['turns', '', start], outputs: [name], attributes: { body } };
}

/** y = x + turns * turns * x, by a Loop within a Loop. */
export const LOOPS = {
  model: buildModel({
    inputs: [
      { name: 'turns', type: 'int64', shape: [] },
      { name: 'x', shape: [1] },
    ],
    outputs: [{ name: 'y' }],
    nodes: [
      loop(
        'y',
        'x',
        loop('inner', 'y_before', { op: 'Add', inputs: ['inner_before', 'x'], outputs: ['sum'] }),
      ),
    ],
  }),
  feeds: (turns: number) =>
    ({
      turns: { type: 'int64', data: BigInt64Array.of(BigInt(turns)), dims: [] },
      x: floats([1]),
    }) as const,
};

/** A recurrent model: next = state + frame, and y = -next. */
export const RUNNING_TOTAL = buildModel({
  inputs: [
    { name: 'frame', shape: [1] },
    { name: 'state', shape: [1] },
  ],
  outputs: [{ name: 'y' }, { name: 'next' }],
  nodes: [
    { op: 'Add', inputs: ['state', 'frame'], outputs: ['next'] },
    { op: 'Neg', inputs: ['next'], outputs: ['y'] },
  ],
});

/** Many products in a row, each large enough to share between threads. Each rotates the columns. */
export function rotations(size: number, count: number) {
  const rotation = new Float32Array(size * size);
  for (let row = 0; row < size; row++) rotation[row * size + ((row + 1) % size)] = 1;
  const x = Float32Array.from({ length: size * size }, (_, index) => index);
  const y = x.map((index) => index - (index % size) + ((index + count * (size - 1)) % size));
  const nameOf = (link: number) => (link === count ? 'y' : `x${String(link)}`);
  return {
    model: buildModel({
      inputs: [{ name: 'x0', shape: ['rows', size] }],
      outputs: [{ name: 'y' }],
      initializers: { rotation: { type: 'float32', data: rotation, dims: [size, size] } },
      nodes: Array.from({ length: count }, (_, link) => ({
        op: 'MatMul',
        inputs: [nameOf(link), 'rotation'],
        outputs: [nameOf(link + 1)],
      })),
    }),
    feeds: { x0: { type: 'float32', data: x, dims: [size, size] } },
    y,
  };
}
