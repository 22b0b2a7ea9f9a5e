// Runs one small product before any model, since some runtimes have computed SIMD wrongly.
import { codedError } from './errors.ts';
import { asOneBlock } from './model_source.ts';
import { withFiles } from './model_files.ts';
import { copyIn, copyOut } from './transfer.ts';
import { checked, type SessionSettings, type WasmRuntime } from './wasm_module.ts';

// More than one tile each way, and no whole number of vectors.
const [ROWS, DEPTH, COLUMNS] = [5, 2, 19];
const FLOAT32 = 1;

const SETTINGS: SessionSettings = {
  backend: 'cpu',
  reproducible: false,
  seed: undefined,
  threads: 1,
  planner: 'offset',
  maxSequenceLength: 0,
  overridableInitializers: false,
  winograd: false,
  memoryLimit: 0,
  timeLimit: 0,
};

/** Thirds and sevenths, whose products round, so that the arithmetic shows in the answer. */
function matrix(length: number, divisor: number): Float32Array {
  return Float32Array.from({ length }, (_, index) => (((index * 5) % 11) - 4.5) / divisor);
}

/** A protobuf field of under 16,384 bytes. Text stands for its letters. */
function field(number: number, ...parts: (number[] | string)[]): number[] {
  const bytes = parts.flatMap((part) =>
    typeof part === 'string' ? Array.from(part, (letter) => letter.charCodeAt(0)) : part,
  );
  return [8 * number + 2, 128 + (bytes.length % 128), bytes.length >> 7, ...bytes];
}

function integer(number: number, value: number): number[] {
  return [8 * number, value];
}

/** y = MatMul(x, w), by the field numbers of onnx.proto. */
function productBy(w: Float32Array): Uint8Array {
  const floats = (name: string) => [...field(1, name), ...field(2, field(1, integer(1, FLOAT32)))];
  const node = field(1, field(1, 'x'), field(1, 'w'), field(2, 'y'), field(4, 'MatMul'));
  const shape = [...integer(1, DEPTH), ...integer(1, COLUMNS), ...integer(2, FLOAT32)];
  const weights = field(5, shape, field(8, 'w'), field(9, [...new Uint8Array(w.buffer)]));
  const graph = field(7, node, weights, field(11, floats('x')), field(12, floats('y')));
  return Uint8Array.from([...integer(1, 8), ...graph, ...field(8, integer(2, 17))]);
}

/** Doubles hold these products and sums exactly, so each rounding here is the only one. */
function expectedProduct(x: Float32Array, w: Float32Array, isFused: boolean): Float32Array {
  return Float32Array.from({ length: ROWS * COLUMNS }, (_, index) => {
    const row = x.subarray(Math.floor(index / COLUMNS) * DEPTH).subarray(0, DEPTH);
    return row.reduce((sum, value, step) => {
      const product = value * (w[step * COLUMNS + (index % COLUMNS)] as number);
      return Math.fround(sum + (isFused ? product : Math.fround(product)));
    }, 0);
  });
}

/** It runs outside the queue, so the counters do not see it. */
export function checkKnownAnswer(runtime: WasmRuntime): void {
  const [x, w] = [matrix(ROWS * DEPTH, 3), matrix(DEPTH * COLUMNS, 7)];
  const files = { model: { content: asOneBlock(productBy(w)), place: '' }, external: [] };
  const session = withFiles(files, {}, (opened) => checked(runtime.load(opened, SETTINGS)));
  const expected = expectedProduct(x, w, checked(session.describe()).arithmetic === 'fused');
  const bindings = checked(session.createBindings());
  const bytes = new Uint8Array(x.buffer);
  copyIn(bindings, [{ name: 'x', onnxType: FLOAT32, dims: [ROWS, DEPTH], bytes }]);
  checked(bindings.runTraced([]));
  const y = new Float32Array(copyOut(bindings, 'y').bytes.buffer);
  bindings.delete();
  session.delete();
  if (expected.some((value, index) => value !== y[index])) {
    throw codedError('unsupported', 'this runtime computes its SIMD instructions wrongly');
  }
}
