import { existsSync } from 'node:fs';

import { describe, expect } from 'vitest';

import { bytesOf, type PlainTensor } from '../../../harness/npy.ts';
import { test } from './cli.ts';
import { copying, floats, JOINED, PRODUCT, writeArithmetic } from './models.ts';

/** The fingerprint of a float32 tensor, as twinfer.h defines it. */
function fingerprintOf(tensor: PlainTensor): string {
  const prefix = BigInt64Array.from([1, tensor.dims.length, ...tensor.dims], BigInt);
  let hash = 0xcbf29ce484222325n;
  for (const byte of [...bytesOf({ data: prefix }), ...bytesOf(tensor)]) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  }
  return hash.toString(16).padStart(16, '0');
}

describe('twinfer run', () => {
  test('prints a table of the outputs, and the values of the small ones', ({ cli }) => {
    const options = '--backend reference --isa portable --reproducible --threads 1 --values 4';
    expect(cli.output(`twinfer run ${writeArithmetic(cli)} ${options}`).split('\n')).toEqual([
      'reference backend, portable, unfused arithmetic, 1 thread',
      'output   type     shape  fingerprint',
      `product  float32  [2,2]  ${fingerprintOf(PRODUCT)}`,
      `joined   float32  [6,2]  ${fingerprintOf(JOINED)}`,
      '',
      'product:',
      '   58   64',
      '  139  154',
      '',
    ]);
    expect(cli.list('.')).toEqual(['a.npy', 'b.npy', 'model.onnx']);
  });

  test('prints the settings and the outputs as JSON', ({ cli }) => {
    expect(cli.json(`twinfer run ${writeArithmetic(cli)} --reproducible --threads 3`)).toEqual({
      arithmetic: 'unfused',
      isa: cli.json('twinfer info').instruction_sets[0],
      backend: 'cpu',
      threads: 3,
      memory: expect.objectContaining({ weight_bytes: 0, arena_bytes: 0 }),
      outputs: [
        {
          name: 'product',
          type: 'float32',
          shape: [2, 2],
          fingerprint: fingerprintOf(PRODUCT),
          values: [...PRODUCT.data],
        },
        {
          name: 'joined',
          type: 'float32',
          shape: [6, 2],
          fingerprint: fingerprintOf(JOINED),
          values: [...JOINED.data],
        },
      ],
    });
  });

  test('prints each value exactly, in JSON', ({ cli }) => {
    const valuesOf = (tensor: PlainTensor) => {
      cli.writeModel(copying({ name: 'x', type: tensor.type }));
      cli.writeTensor('x.npy', tensor);
      return /"values":(\[.*?\])/.exec(
        cli.output('twinfer run model.onnx --input x.npy --json'),
      )?.[1];
    };
    expect(valuesOf(floats([3], [0.1, NaN, -3]))).toBe('[0.1,null,-3.0]');
    expect(valuesOf({ type: 'int64', dims: [], data: BigInt64Array.of(-(2n ** 63n) + 1n) })).toBe(
      '[-9223372036854775807]',
    );
    expect(valuesOf({ type: 'bool', dims: [2], data: Uint8Array.of(1, 0) })).toBe('[true,false]');
    expect(valuesOf(floats([65], Array<number>(65).fill(0)))).toBeUndefined();
  });

  test('runs on each instruction set that info lists', ({ cli }) => {
    const model = writeArithmetic(cli);
    for (const isa of cli.json('twinfer info').instruction_sets) {
      const report = cli.json(`twinfer run ${model} --isa ${isa}`);
      expect([report.isa, report.outputs[0].fingerprint]).toEqual([isa, fingerprintOf(PRODUCT)]);
    }
  });

  test('--trace adds the steps, and leaves the outputs alone', ({ cli }) => {
    const line = `twinfer run ${writeArithmetic(cli)} --backend reference`;
    const { steps, ...rest } = cli.json(`${line} --trace`);
    const measured = {
      fingerprint: expect.stringMatching(/^[0-9a-f]{16}$/),
      milliseconds: expect.any(Number),
    };
    expect(steps).toEqual([
      { node: 'multiply', op: 'MatMul', shape: '[2,2]', ...measured },
      { node: 'join', op: 'Concat', shape: '[6,2]', ...measured },
    ]);
    expect(rest).toEqual(cli.json(line));
    expect(cli.output(`${line} --trace`)).toContain(
      `${steps[0].fingerprint}  MatMul  [2,2]  multiply\n`,
    );
  });

  test('takes several inputs after one --input', ({ cli }) => {
    writeArithmetic(cli);
    const { outputs } = cli.json('twinfer run model.onnx --input b=b.npy a=a.npy');
    expect(outputs[0].fingerprint).toBe(fingerprintOf(PRODUCT));
  });

  test('takes the model after the inputs', ({ cli }) => {
    writeArithmetic(cli);
    const { outputs } = cli.json('twinfer run --input a=a.npy --input b=b.npy model.onnx');
    expect(outputs[0].fingerprint).toBe(fingerprintOf(PRODUCT));
  });

  test('finds where the name ends when it and the path hold "="', ({ cli }) => {
    cli.writeModel(copying({ name: 'k=v' }));
    cli.writeTensor('day=1.npy', PRODUCT);
    const { outputs } = cli.json('twinfer run model.onnx --input k=v=day=1.npy');
    expect(outputs[0].fingerprint).toBe(fingerprintOf(PRODUCT));
  });

  test('writes no folder when the run fails', ({ cli }) => {
    writeArithmetic(cli);
    cli.error('twinfer run model.onnx --input a=a.npy --output-dir out');
    expect(existsSync(cli.path('out'))).toBe(false);
  });

  test('runs a model that has no inputs', ({ cli }) => {
    const value = floats([], [2.5]);
    cli.writeModel({
      inputs: [],
      outputs: [{ name: 'y' }],
      nodes: [{ op: 'Constant', inputs: [], outputs: ['y'], attributes: { value } }],
    });
    expect(cli.json('twinfer run model.onnx').outputs).toEqual([
      { name: 'y', type: 'float32', shape: [], fingerprint: fingerprintOf(value), values: [2.5] },
    ]);
  });
});
