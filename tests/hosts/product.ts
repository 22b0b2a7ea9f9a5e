// A matrix product that is large enough to be shared among threads, and exact in any arithmetic.
import { buildModel } from '../../harness/onnx_builder.ts';
import { floats } from '../web/support/models.ts';

const [ROWS, DEPTH, COLUMNS] = [96, 256, 192];

const range = (length: number) => Array.from({ length }, (_, index) => index);
const x = range(ROWS * DEPTH).map((index) => ((index * index) % 13) - 6);
const w = range(DEPTH * COLUMNS).map((index) => ((index * index) % 11) - 5);

function element(row: number, column: number): number {
  let sum = 0;
  for (let k = 0; k < DEPTH; k++) sum += x[row * DEPTH + k]! * w[k * COLUMNS + column]!;
  return sum;
}

export const PRODUCT = {
  model: buildModel({
    inputs: [{ name: 'x', shape: [ROWS, DEPTH] }],
    outputs: [{ name: 'y' }],
    initializers: { w: floats(w, [DEPTH, COLUMNS]) },
    nodes: [{ op: 'MatMul', inputs: ['x', 'w'], outputs: ['y'] }],
  }),
  input: { x, dims: [ROWS, DEPTH] },
  /** As text, which passes between processes faster than an array does. */
  y: range(ROWS)
    .flatMap((row) => range(COLUMNS).map((column) => element(row, column)))
    .join(),
};
