// Runs one small product before any model, since some runtimes have computed SIMD wrongly.
import { asOneBlock } from '../core/byte_source.ts';
import { codedError } from '../core/errors.ts';
import { checked } from '../engine/module.ts';
import { DEFAULT_SETTINGS } from '../engine/settings.ts';
import { withFiles } from './open_files.ts';
import { copyIn, copyOut } from './transfer.ts';
import type { WasmRuntime } from './wasm_module.ts';

// More than one tile each way, and no whole number of vectors.
const [ROWS, DEPTH, COLUMNS] = [5, 2, 19];
const FLOAT32 = 1;
const SETTINGS = { ...DEFAULT_SETTINGS, backend: 'cpu', planner: 'offset', threads: 1 } as const;

/** The file of y = MatMul(x, w), which web/build.ts fills in. */
declare const PRODUCT_MODEL: number[];

/** Thirds and sevenths, whose products round, so that the arithmetic shows in the answer. */
function matrix(length: number, divisor: number): Float32Array {
  return Float32Array.from({ length }, (_, index) => (((index * 5) % 11) - 4.5) / divisor);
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
export function checkKnownAnswer(runtime: WasmRuntime, reproducible: boolean): void {
  const [x, w] = [matrix(ROWS * DEPTH, 3), matrix(DEPTH * COLUMNS, 7)];
  const files = {
    model: { content: asOneBlock(Uint8Array.from(PRODUCT_MODEL)), place: '' },
    external: [],
  };
  const session = withFiles(files, {}, (opened) =>
    checked(runtime.load(opened, { ...SETTINGS, reproducible })),
  );
  const expected = expectedProduct(x, w, checked(session.describe()).arithmetic === 'fused');
  const bindings = checked(session.createBindings());
  copyIn(bindings, [
    { name: 'x', onnxType: FLOAT32, dims: [ROWS, DEPTH], bytes: new Uint8Array(x.buffer) },
    { name: 'w', onnxType: FLOAT32, dims: [DEPTH, COLUMNS], bytes: new Uint8Array(w.buffer) },
  ]);
  checked(bindings.runTraced([]));
  const y = new Float32Array(copyOut(bindings, 'y').bytes.buffer);
  bindings.delete();
  session.delete();
  if (expected.some((value, index) => value !== y[index])) {
    throw codedError('unsupported', 'this runtime computes its SIMD instructions wrongly');
  }
}
