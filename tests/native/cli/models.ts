// The tiny models that the CLI's tests share.
import type { PlainTensor } from '../../../harness/npy.ts';
import type { ModelDescription, ValueDescription } from '../../../harness/onnx_builder.ts';
import type { Workspace } from './cli.ts';

export function floats(dims: number[], values: number[]): PlainTensor {
  return { type: 'float32', dims, data: Float32Array.from(values) };
}

/** Copies its input, of any shape, to each output. */
export function copying(input: ValueDescription, outputs = ['y']): ModelDescription {
  return {
    inputs: [input],
    outputs: outputs.map((name) => ({ name, type: input.type })),
    nodes: outputs.map((name) => ({ op: 'Identity', inputs: [input.name], outputs: [name] })),
  };
}

const ARITHMETIC: ModelDescription = {
  inputs: [
    { name: 'a', shape: ['batch', 3] },
    { name: 'b', shape: [3, 2] },
  ],
  outputs: [
    { name: 'product', shape: ['batch', 2] },
    { name: 'joined', shape: [6, 2] },
  ],
  nodes: [
    { name: 'multiply', op: 'MatMul', inputs: ['a', 'b'], outputs: ['product'] },
    {
      name: 'join',
      op: 'Concat',
      inputs: ['b', 'b'],
      outputs: ['joined'],
      attributes: { axis: 0 },
    },
  ],
};

export const PRODUCT = floats([2, 2], [58, 64, 139, 154]);
export const JOINED = floats([6, 2], [7, 8, 9, 10, 11, 12, 7, 8, 9, 10, 11, 12]);

/** Writes a model whose outputs are PRODUCT and JOINED, and returns the arguments that run it. */
export function writeArithmetic(cli: Workspace): string {
  cli.writeModel(ARITHMETIC);
  cli.writeTensor('a.npy', floats([2, 3], [1, 2, 3, 4, 5, 6]));
  cli.writeTensor('b.npy', floats([3, 2], [7, 8, 9, 10, 11, 12]));
  return 'model.onnx --input a=a.npy --input b=b.npy';
}

/** What a model with this input receives, given these words after --input. */
export function received(
  cli: Workspace,
  input: Omit<ValueDescription, 'name'>,
  words: string,
): PlainTensor {
  cli.writeModel(copying({ name: 'x', ...input }));
  cli.output(`twinfer run model.onnx --output-dir out --input ${words}`);
  return cli.readTensor('out/y.npy');
}

/** The error that it gives instead. */
export function refusal(cli: Workspace, input: Omit<ValueDescription, 'name'>, words: string) {
  cli.writeModel(copying({ name: 'x', ...input }));
  return cli.error(`twinfer run model.onnx --input ${words}`);
}

/** One text, as Unix and as Windows programs save it. */
export function encodings(text: string): Buffer[] {
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const wide = () => Buffer.from(windows, 'utf16le');
  return [Buffer.from(text), Buffer.from(windows), wide(), wide().swap16()];
}

/** A model that takes an image of this shape, and always gives these outputs. */
export function giving(
  outputs: Record<string, PlainTensor>,
  shape: ValueDescription['shape'] = [1, 3, 32, 32],
  properties: Record<string, string> = {},
): ModelDescription {
  const entries = Object.entries(outputs);
  return {
    inputs: [{ name: 'image', shape }],
    outputs: entries.map(([name, { type }]) => ({ name, type })),
    nodes: entries.map(([name]) => ({
      op: 'Identity',
      inputs: [`${name} value`],
      outputs: [name],
    })),
    initializers: Object.fromEntries(entries.map(([name, tensor]) => [`${name} value`, tensor])),
    properties,
  };
}

/** One channel of float32. `size` is what it claims of its samples' bytes. */
export function wav(samples: ArrayLike<number>, rate: number, size = 4 * samples.length): Buffer {
  const parts = [
    Buffer.from('RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0\x03\0\x01\0', 'latin1'),
    Uint32Array.of(rate, 4 * rate),
    Buffer.from('\x04\0\x20\0data'),
    Uint32Array.of(size),
    Float32Array.from(samples),
  ];
  return Buffer.concat(
    parts.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength)),
  );
}
