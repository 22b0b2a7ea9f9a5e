// A model whose weights are over 2 GiB, in a sparse file of external data.
import { closeSync, ftruncateSync, openSync, writeSync } from 'node:fs';

import { expect } from 'vitest';

import { bytesOf, type PlainTensor } from '../../../harness/npy.ts';
import { test } from './cli.ts';

const WIDTH = 1024;
const ROW_BYTES = WIDTH * Float32Array.BYTES_PER_ELEMENT;
const ROWS_IN_2_GIB = 2 ** 31 / ROW_BYTES;
const ROWS = ROWS_IN_2_GIB + 1000;
const MARKED = [0, ROWS_IN_2_GIB - 1, ROWS_IN_2_GIB, ROWS - 1];

const marks = (...rows: number[]): PlainTensor => ({
  type: 'float32',
  data: Float32Array.from(
    rows.flatMap((row) => Array.from({ length: WIDTH }, (_, at) => row + at)),
  ),
  dims: [rows.length, WIDTH],
});

test.runIf(process.env.TWINFER_FULL === '1')('one weight may be over 2 GiB', ({ cli }) => {
  const file = openSync(cli.path('table.bin'), 'w');
  ftruncateSync(file, ROWS * ROW_BYTES);
  for (const row of MARKED) writeSync(file, bytesOf(marks(row)), 0, ROW_BYTES, row * ROW_BYTES);
  closeSync(file);
  cli.writeModel({
    inputs: [
      { name: 'rows', type: 'int32', shape: [MARKED.length] },
      { name: 'probe', shape: [1, WIDTH] },
    ],
    outputs: [{ name: 'found' }, { name: 'products' }],
    // As a language model's tied embeddings are: looked up, and packed for a product.
    nodes: [
      { op: 'Gather', inputs: ['table', 'rows'], outputs: ['found'] },
      { op: 'Gemm', inputs: ['probe', 'table'], outputs: ['products'], attributes: { transB: 1 } },
    ],
    externalInitializers: { table: { dims: [ROWS, WIDTH], location: 'table.bin' } },
  });
  cli.writeTensor('rows.npy', {
    type: 'int32',
    data: Int32Array.from(MARKED),
    dims: [MARKED.length],
  });
  const lastColumn = new Float32Array(WIDTH).fill(1, -1);
  cli.writeTensor('probe.npy', { type: 'float32', data: lastColumn, dims: [1, WIDTH] });

  cli.output('twinfer run model.onnx --input rows=rows.npy --input probe=probe.npy --output-dir .');
  expect(cli.readTensor('found.npy')).toEqual(marks(...MARKED));
  const products = [...(cli.readTensor('products.npy').data as Float32Array).entries()];
  expect(products.filter(([, product]) => product !== 0)).toEqual(
    MARKED.map((row) => [row, row + WIDTH - 1]),
  );
});
