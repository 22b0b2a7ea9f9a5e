// Quantization and attention nodes that are wrong, or ask for too much, get an error that says why.
import { describe, expect } from 'vitest';

import type { PlainTensor } from '../../../harness/npy.ts';
import type { Attribute, ValueDescription } from '../../../harness/onnx_builder.ts';
import { test, type Workspace } from './cli.ts';

/** An input that is only declared, one that is fed, or one that is left out. */
type Operand = Omit<ValueDescription, 'name'> | PlainTensor | null;
type Row = [message: string, op: string, Operand[], Record<string, Attribute>?];

const floats = (...shape: number[]): Operand => ({ shape });
const typed =
  (type: NonNullable<ValueDescription['type']>) =>
  (...shape: number[]): Operand => ({ type, shape });
const [int4, int8, uint8, int32] = [typed('int4'), typed('int8'), typed('uint8'), typed('int32')];

/** Writes the model, and gives the options that feed it the operands that have elements. */
function writeNode(cli: Workspace, [, qualified, operands, attributes = {}]: Row): string {
  const names = operands.map((operand, index) => (operand ? `x${String(index)}` : ''));
  const inputs: ValueDescription[] = [];
  let options = '';
  for (const [index, operand] of operands.entries()) {
    const name = names[index] ?? '';
    if (operand && 'data' in operand) {
      inputs.push({ name, type: operand.type, shape: operand.dims });
      cli.writeTensor(`${name}.npy`, operand);
      options += ` --input ${name}=${name}.npy`;
    } else if (operand) {
      inputs.push({ name, ...operand });
    }
  }
  const op = qualified.replace('ms.', '');
  const domain = op === qualified ? '' : 'com.microsoft';
  const nodes = [{ op, domain, inputs: names, outputs: ['y'], attributes }];
  cli.writeModel({ inputs, outputs: [{ name: 'y' }], nodes, opset: 27 });
  return options;
}

function expectError(command: string, code: string, rows: Row[]): void {
  for (const row of rows) {
    test(`${row[1]}: ${row[0]}`, ({ cli }) => {
      const error = cli.error(`twinfer ${command} model.onnx${writeNode(cli, row)}`);
      expect(error.message).toContain(row[0]);
      expect(error.message).toContain('node "y"');
      expect(error.code).toBe(code);
    });
  }
}

const tokens = floats(1, 3, 8);
const byHead = floats(1, 2, 3, 4);
const tables = [floats(5, 2), floats(5, 2)];
const heads = { q_num_heads: 2, kv_num_heads: 2 };
const grouped = { num_heads: 2, kv_num_heads: 2 };
const nbits = [floats(3, 40), uint8(5, 3, 8), floats(5, 3)];
const blocks = { block_size: 16 };
const matrix = { K: 40, N: 5, ...blocks };
const quantized = [uint8(2, 2), floats(), uint8()];

// prettier-ignore
describe('refused by name', () => {
  expectError('info', 'unsupported', [
    ['does not support int4 tensors', 'Transpose', [int4(3, 3)]],
    ['does not support int4 tensors', 'Concat', [int4(3), int4(3)], { axis: 0 }],
    ['float6e2m3 tensors are not supported', 'QuantizeLinear', [floats(3), floats()], { output_dtype: 27 }],
    ['complex64 tensors are not supported', 'Cast', [floats(3)], { to: 14 }],
    ['attribute "window" is not supported', 'Attention', [byHead, byHead, byHead], { window: 2 }],
    ['do_rotary is not', 'ms.Attention', [tokens, floats(8, 24)], { num_heads: 2, do_rotary: 1 }],
    ['a mask of rank 4', 'ms.Attention', [tokens, floats(8, 24), null, int32(1, 1, 3, 3)], { num_heads: 2 }],
    ['state_window is not', 'ms.LinearAttention', [tokens, tokens, tokens], { state_window: 2 }],
    ['use_sparse_mixer is not', 'ms.MoE', [tokens, floats(3, 2), floats(2, 4, 8)], { use_sparse_mixer: 1 }],
    ['bits must be 2, 4 or 8, not 3', 'ms.MatMulNBits', nbits, { ...matrix, bits: 3 }],
  ]);
});

// prettier-ignore
describe('wrong at load', () => {
  expectError('info', 'invalid_model', [
    ['g_idx has 39 elements', 'ms.MatMulNBits', [...nbits, null, int32(39)], matrix],
    ['k is 3, but there are only 2', 'ms.MoE', [tokens, floats(3, 2), floats(2, 4, 8), null, floats(2, 8, 4)], { k: 3 }],
    ['but must have [2,8,4]', 'ms.MoE', [tokens, floats(3, 2), floats(2, 4, 8), null, floats(2, 7, 4)]],
    ['the scale has shape [2], but must have [3]', 'QuantizeLinear', [floats(2, 3), floats(2)]],
    ['but must have [2,3]', 'QuantizeLinear', [floats(2, 5), floats(2, 2)], { block_size: 2 }],
    ['block_size -1 is negative', 'QuantizeLinear', [floats(2), floats()], { block_size: -1 }],
    ['2 to 16 bits, not int32', 'QuantizeLinear', [floats(2), floats(), int32()]],
    ['axis 1 is out of range', 'DequantizeLinear', [int8(2), floats(2)]],
    ['the zero point is uint8', 'DequantizeLinear', [int8(2), floats(), uint8()]],
    ['the zero point has shape [1]', 'DequantizeLinear', [int8(1, 2), floats(2), int8(1)]],
    ['must be int8 or uint8, not int32', 'MatMulInteger', [int32(2, 3), int8(3, 4)]],
    ['does not broadcast to [2,1]', 'MatMulInteger', [int8(2, 3), int8(3, 4), int8(3)]],
    ['does not broadcast to [1,4]', 'MatMulInteger', [int8(2, 3), int8(3, 4), null, int8(3, 4)]],
    ['but must have [4]', 'ConvInteger', [int8(1, 2, 5), int8(4, 2, 3), null, int8(2)]],
    ['must be one number', 'ConvInteger', [int8(1, 2, 5), int8(4, 2, 3), int8(2)]],
    ['8 features do not divide among 3 heads', 'Attention', [tokens, tokens, tokens], { ...heads, q_num_heads: 3 }],
    ['kv_num_heads must be from 1', 'Attention', [tokens, tokens, tokens], { ...heads, kv_num_heads: 0 }],
    ['3 query heads do not divide among 2', 'Attention', [floats(1, 3, 3, 4), byHead, byHead]],
    ['the mask or bias has shape [2,3]', 'Attention', [byHead, byHead, byHead, floats(2, 3)]],
    ['must be given together', 'Attention', [byHead, byHead, byHead, null, byHead]],
    ['no qk_matmul_output_mode 4', 'Attention', [byHead, byHead, byHead], { qk_matmul_output_mode: 4 }],
    ["twice the tables' width", 'RotaryEmbedding', [floats(1, 2, 3, 6), ...tables, int32(1, 3)]],
    ['cannot rotate more', 'RotaryEmbedding', [floats(1, 2, 3, 2), ...tables, int32(1, 3)], { rotary_embedding_dim: 4 }],
    ['but must have [1,3]', 'RotaryEmbedding', [byHead, ...tables, int32(1, 2)]],
    ['does not divide into heads', 'ms.RotaryEmbedding', [floats(1, 3, 6), int32(1), ...tables]],
    ['axis 3 is out of range', 'RMSNormalization', [tokens, floats(8)], { axis: 3 }],
    ['take a decay', 'LinearAttention', [tokens, tokens, tokens], heads],
    ['the past state has shape', 'LinearAttention', [tokens, tokens, tokens, byHead], { ...heads, update_rule: 'linear' }],
    ['the kernel has shape [2,1,4]', 'CausalConvWithState', [tokens, floats(2, 1, 4)]],
    ['the bias has shape [3]', 'ms.BiasGelu', [tokens, floats(3)]],
    ['"Add"', 'ms.FusedGemm', [floats(2, 2), floats(2, 2)], { activation: 'Add' }],
    ['Clip needs 2 activation_params', 'ms.FusedConv', [tokens, floats(1, 3, 1)], { activation: 'Clip' }],
    ['needs seqlens_k', 'ms.GroupQueryAttention', [tokens, tokens, tokens], grouped],
    ['a power of two from 16', 'ms.MatMulNBits', nbits, { ...matrix, block_size: 24 }],
    ['N is out of range: -5', 'ms.MatMulNBits', nbits, { ...matrix, N: -5 }],
    ['the weights must have 48 elements for each of 5', 'ms.MatMulNBits', nbits, { ...matrix, bits: 8 }],
    ['the zero points must have 2 elements', 'ms.MatMulNBits', [...nbits, uint8(8)], matrix],
    ['the zero points must have 3 elements', 'ms.MatMulNBits', [...nbits, floats(5, 2)], matrix],
    ['the bias must have 1', 'ms.MatMulNBits', [...nbits, null, null, floats(4)], matrix],
    ['and K must agree, but are 40 and 41', 'ms.MatMulNBits', nbits, { ...matrix, K: 41 }],
    ['scales has shape [5,1], but must have [5,2]', 'ms.GatherBlockQuantized', [uint8(5, 9), int32(), floats(5, 1)], blocks],
    ['but must have [5,1]', 'ms.GatherBlockQuantized', [uint8(5, 9), int32(), floats(5, 2), uint8(5, 2)], blocks],
    ['gathered on its first axis', 'ms.GatherBlockQuantized', [uint8(5, 8), int32(), floats(5, 1)], { gather_axis: 1 }],
    ['input 6 is missing', 'ms.QLinearAdd', [...quantized, ...quantized]],
    ['the output is uint8, but its zero point is int8', 'ms.QLinearSigmoid', [...quantized, floats(), int8()]],
    ['input 6 is missing', 'ms.QLinearConcat', [floats(), uint8(), ...quantized, uint8(2, 2)], { axis: 0 }],
    ['y_scale and y_zero_point', 'ms.QGemm', [...quantized, ...quantized, null, floats()]],
  ]);
});

const list = (dims: number[], ...numbers: number[]): PlainTensor => ({
  type: 'int32',
  data: Int32Array.from(numbers),
  dims,
});
const zeros = (...dims: number[]): PlainTensor => ({
  type: 'float32',
  data: new Float32Array(dims.reduce((size, dim) => size * dim)),
  dims,
});
const bytes: PlainTensor = { type: 'uint8', data: new Uint8Array(40), dims: [5, 8] };
const [table, step] = [zeros(5, 2), zeros(1, 3, 8)];

// prettier-ignore
describe('wrong in a run', () => {
  expectError('run', 'invalid_input', [
    ['position 5 is outside the tables', 'RotaryEmbedding', [zeros(1, 2, 3, 4), table, table, list([1, 3], 0, 1, 5)]],
    ['position -1 is outside the tables', 'RotaryEmbedding', [zeros(1, 2, 3, 4), table, table, list([1, 3], -1, 1, 2)]],
    ['position 5 is outside the tables', 'ms.RotaryEmbedding', [zeros(1, 2, 3, 4), list([1], 3), table, table]],
    ['cache', 'ms.GroupQueryAttention', [step, step, step, null, null, list([1], 7), list([], 3)], grouped],
    ['index 5 is out of range', 'ms.GatherBlockQuantized', [bytes, list([], 5), zeros(5, 1)], blocks],
  ]);
});
