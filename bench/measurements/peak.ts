// The most that each engine gets from a target: float products whose operands stay in cache.
import { writeFileSync } from 'node:fs';
import path from 'node:path';

import { buildModel } from '../../harness/onnx_builder.ts';
import { floats } from '../../harness/tensors.ts';
import { checkFloat } from '../agreement.ts';
import { withArena } from '../arenas.ts';
import type { Model } from '../models.ts';
import type { Table } from '../report/results.ts';
import { temporaryFolder } from '../temporary_folder.ts';
import { timeInTurns } from '../turns.ts';
import { describeSettings, type Job } from './job.ts';

/** Small enough for an L2 cache, and a multiple of the usual tile sizes. */
const SIZE = 192;
const PRODUCTS = 32;

function chainOfProducts(): Model {
  const matrixOf = (value: number) =>
    floats(new Float32Array(SIZE * SIZE).fill(value), [SIZE, SIZE]);
  const bytes = buildModel({
    inputs: [{ name: 'x0', shape: [SIZE, SIZE] }],
    outputs: [{ name: `x${PRODUCTS}` }],
    initializers: { mean: matrixOf(1 / SIZE) },
    nodes: Array.from({ length: PRODUCTS }, (_, index) => ({
      op: 'MatMul',
      inputs: [`x${index}`, 'mean'],
      outputs: [`x${index + 1}`],
    })),
  });
  const file = path.join(temporaryFolder(), 'products.onnx');
  writeFileSync(file, bytes);
  return { name: file, title: 'Products', kind: 'float', file, inputs: { x0: matrixOf(1) } };
}

export function peak({ target, settings, schedule }: Job): Promise<Table[]> {
  const model = chainOfProducts();
  return withArena(target, [model], async (arena) => {
    const twinfer = await arena.enter('twinfer', model, settings);
    const onnxruntime = await arena.enter('onnxruntime', model, settings);
    checkFloat(await twinfer.outputs(), await onnxruntime.outputs());
    const best = await timeInTurns({ twinfer, onnxruntime }, schedule, settings.threads);
    const rate = (milliseconds: number) =>
      ((2 * PRODUCTS * SIZE ** 3) / milliseconds / 1e6).toFixed(1);
    return [
      {
        title: `Peak: ${arena.title}, ${describeSettings(settings)}`,
        note: `${PRODUCTS} float products of ${SIZE}×${SIZE} matrices`,
        columns: ['Engine', 'GFLOP/s'],
        rows: [
          [`twinfer (${twinfer.variant})`, rate(best.twinfer)],
          [arena.peer, rate(best.onnxruntime)],
        ],
      },
    ];
  });
}
