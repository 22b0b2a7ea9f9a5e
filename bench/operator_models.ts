// Models of one operator each, at sizes that real models have.
import { writeFileSync } from 'node:fs';
import path from 'node:path';

import type { PlainTensor } from '../harness/npy.ts';
import { buildModel, type Attribute } from '../harness/onnx_builder.ts';
import { floats, integers } from '../harness/tensors.ts';
import type { Model } from './models.ts';
import { temporaryFolder } from './temporary_folder.ts';

/** A list of sizes is a float input. `constant` is an initializer, and null is left out. */
type Operand = number[] | (() => PlainTensor) | { constant: () => PlainTensor } | null;
type Case = [
  title: string,
  operands: Operand[],
  attributes?: Record<string, Attribute>,
  outputs?: number,
];

const countOf = (dims: number[]) => dims.reduce((count, size) => count * size, 1);
/** From 0 to 1, in no order that a branch predictor could learn. */
const scattered = (index: number) =>
  (Math.imul(index ^ (index >>> 7), Math.imul(index, 0x2c1b3c6d) | 0x9e3779b1) >>> 8) / 2 ** 24;

const between = (low: number, high: number, dims: number[]) => () =>
  floats(
    new Float32Array(countOf(dims)).map((_, i) => low + (high - low) * scattered(i + 1)),
    dims,
  );
const indices = (limit: number, dims: number[]) => () =>
  integers(
    Array.from({ length: countOf(dims) }, (_, i) => Math.floor(limit * scattered(i + 1))),
    dims,
  );
const weights = (...dims: number[]) => ({ constant: between(-0.1, 0.1, dims) });
const list = (...values: number[]) => ({ constant: () => integers(values, [values.length]) });
const numbers = (...values: number[]) => ({
  constant: () => floats(Float32Array.from(values), [values.length]),
});
const integer = (value: number) => ({ constant: () => integers([value], []) });
const number = (value: number) => ({ constant: () => floats(Float32Array.of(value), []) });
const counting = (dims: number[]) => () => integers([...Array(countOf(dims)).keys()], dims);
const mask = (): PlainTensor => ({
  type: 'bool',
  dims: TOKENS,
  data: new Uint8Array(countOf(TOKENS)).map((_, i) => Number(scattered(i) < 0.5)),
});
const boxes = () =>
  floats(
    new Float32Array(400).map((_, i) => 24 * scattered(i) + (i % 4 < 2 ? 0 : 28)),
    [100, 4],
  );

const IMAGE = [1, 64, 56, 56];
const TOKENS = [1, 256, 768];
const SIGNAL = [1, 128, 2000];
const VOLUME = [1, 16, 16, 32, 32];
const POSITIVE = between(0.1, 4, TOKENS);
const same = (rank: number, pad = 1) => ({ pads: Array<number>(2 * rank).fill(pad) });
const window = (rank: number, size: number) => ({
  kernel_shape: Array<number>(rank).fill(size),
  strides: Array<number>(rank).fill(2),
});
const named = (ops: string, ...rest: [Operand[], Record<string, Attribute>?]) =>
  ops.split(' ').map((op): Case => [op, ...rest]);

/** A title starts with its operator. */
const CASES: Case[] = [
  ...named('Relu LeakyRelu Elu Selu Celu Sigmoid HardSigmoid HardSwish Softplus Softsign Mish', [
    TOKENS,
  ]),
  ...named('Gelu Tanh Erf Exp Sin Cos Atan Abs Neg Sign Floor Ceil Round', [TOKENS]),
  ...named('Log Sqrt Reciprocal', [POSITIVE]),
  ...named('Add Sub Mul Max Min Less Equal', [TOKENS, TOKENS]),
  ['Div', [TOKENS, POSITIVE]],
  ['Pow', [POSITIVE, number(1.7)]],
  ['Clip', [TOKENS, number(0), number(1)]],
  ['PRelu', [IMAGE, weights(64, 1, 1)]],
  ['Where', [mask, TOKENS, TOKENS]],
  ['Cast to int32', [TOKENS], { to: 6 }],
  ['Cast from bool', [mask], { to: 1 }],

  ...['ReduceSum', 'ReduceMean', 'ReduceMax', 'ReduceL2', 'ReduceLogSumExp'].flatMap(
    (op): Case[] => [
      [`${op}, last axis`, [TOKENS, list(-1)]],
      [`${op}, channels`, [IMAGE, list(1)]],
    ],
  ),
  ...['Softmax', 'LogSoftmax', 'ArgMax'].flatMap((op): Case[] => [
    [`${op}, last axis`, [TOKENS], { axis: -1 }],
    [`${op}, channels`, [IMAGE], { axis: 1 }],
  ]),
  ['CumSum', [TOKENS, integer(1)]],
  ['TopK', [[1, 80 * 8400], list(300)], {}, 2],
  ['LayerNormalization', [TOKENS, weights(768), weights(768)]],
  ['InstanceNormalization', [IMAGE, weights(64), weights(64)]],
  ['GroupNormalization', [IMAGE, weights(64), weights(64)], { num_groups: 8 }],
  [
    'BatchNormalization',
    [IMAGE, weights(64), weights(64), weights(64), { constant: between(1, 2, [64]) }],
  ],
  ['LpNormalization', [TOKENS]],
  ['LRN', [IMAGE], { size: 5 }],

  ['Transpose, channels', [IMAGE], { perm: [0, 2, 3, 1] }],
  ['Transpose, heads', [[1, 256, 12, 64]], { perm: [0, 2, 1, 3] }],
  ['Concat', [TOKENS, TOKENS], { axis: 2 }],
  ['Split', [TOKENS], { axis: 2, num_outputs: 3 }, 3],
  ['Slice', [IMAGE, list(0, 0), list(56, 56), list(2, 3), list(2, 2)]],
  ['Pad, reflecting', [IMAGE, list(0, 0, 1, 1, 0, 0, 1, 1)], { mode: 'reflect' }],
  ['Tile', [[1, 1, 768], list(1, 256, 1)]],
  ['Expand', [[1, 256, 1], list(...TOKENS)]],
  ['DepthToSpace', [IMAGE], { blocksize: 2, mode: 'CRD' }],
  ['Gather', [weights(8000, 768), indices(8000, [1, 256])]],
  ['GatherElements', [TOKENS, indices(768, TOKENS)], { axis: 2 }],
  ['GatherND', [[3136, 64], indices(3136, [3136, 1])]],
  ['ScatterElements', [TOKENS, indices(768, TOKENS), TOKENS], { axis: 2, reduction: 'add' }],
  ['ScatterND', [[3136, 64], counting([1000, 1]), [1000, 64]]],

  ...['nearest', 'linear', 'cubic'].map((mode): Case => [
    `Resize, ${mode}`,
    [IMAGE, null, numbers(1, 1, 2, 2)],
    { mode },
  ]),
  ['GridSample', [IMAGE, between(-1, 1, [1, 56, 56, 2])]],
  [
    'RoiAlign',
    [IMAGE, boxes, indices(1, [100])],
    { output_height: 7, output_width: 7, sampling_ratio: 2 },
  ],
  ['STFT', [[1, 48000, 1], integer(160), weights(400)]],
  ['DFT', [[300, 512, 1]], { onesided: 1 }],

  ['Conv, 1-D', [SIGNAL, weights(128, 128, 7)], same(1, 3)],
  ['Conv, 2-D', [IMAGE, weights(64, 64, 3, 3)], same(2)],
  ['Conv, 3-D', [VOLUME, weights(16, 16, 3, 3, 3)], same(3)],
  ['Conv, depthwise 7×7', [IMAGE, weights(64, 1, 7, 7)], { ...same(2, 3), group: 64 }],
  ['Conv, depthwise, doubling', [IMAGE, weights(128, 1, 3, 3)], { ...same(2), group: 64 }],
  ['Conv, computed weights', [IMAGE, [64, 64, 3, 3]], same(2)],
  ['ConvTranspose, 1-D', [SIGNAL, weights(128, 64, 8)], { strides: [4], ...same(1, 2) }],
  ['ConvTranspose, 2-D', [IMAGE, weights(64, 32, 4, 4)], { ...window(2, 4), ...same(2) }],
  ['ConvTranspose, 3-D', [VOLUME, weights(16, 8, 2, 2, 2)], window(3, 2)],
  ...['MaxPool', 'AveragePool'].flatMap((op) =>
    [SIGNAL, IMAGE, VOLUME].map((dims): Case => [
      `${op}, ${dims.length - 2}-D`,
      [dims],
      window(dims.length - 2, 3),
    ]),
  ),
  ['GlobalAveragePool', [IMAGE]],
  ['MatMul', [TOKENS, weights(768, 768)]],
  [
    'MatMul, computed',
    [
      [12, 256, 64],
      [12, 64, 256],
    ],
  ],
  ['LSTM', [[100, 1, 256], weights(1, 1024, 256), weights(1, 1024, 256)], { hidden_size: 256 }],
  ['GRU', [[100, 1, 256], weights(1, 768, 256), weights(1, 768, 256)], { hidden_size: 256 }],
];

const OUTPUT_TYPES: Record<string, ('bool' | 'int32' | 'int64' | 'float32')[]> = {
  Less: ['bool'],
  Equal: ['bool'],
  'Cast to int32': ['int32'],
  ArgMax: ['int64'],
  TopK: ['float32', 'int64'],
};

function modelOf([title, operands, attributes = {}, count = 1]: Case): Model {
  const inputs: Model['inputs'] = {};
  const initializers: Model['inputs'] = {};
  const names = operands.map((operand, index) => {
    if (operand === null) return '';
    const name = `x${index}`;
    if ('constant' in operand) initializers[name] = operand.constant();
    else inputs[name] = (Array.isArray(operand) ? between(-3 + index / 4, 3, operand) : operand)();
    return name;
  });
  const [op = ''] = title.split(/\W/);
  const outputs = Array.from({ length: count }, (_, index) => `y${index}`);
  const types = OUTPUT_TYPES[title] ?? OUTPUT_TYPES[op];
  const file = path.join(temporaryFolder(), 'model.onnx');
  const bytes = buildModel({
    opset: 21,
    inputs: Object.entries(inputs).map(([name, { type, dims }]) => ({ name, type, shape: dims })),
    outputs: outputs.map((name, index) => ({ name, type: types?.[index] ?? 'float32' })),
    nodes: [{ op, inputs: names, outputs, attributes }],
    initializers,
  });
  writeFileSync(file, bytes);
  return { name: file, title, kind: 'float', corpus: 'Operators', file, inputs };
}

export const operatorModels = (): Model[] => CASES.map(modelOf);
