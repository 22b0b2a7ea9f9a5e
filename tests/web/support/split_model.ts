// A model whose two weights are external data.
import { buildModel } from '../../../harness/onnx_builder.ts';
import { floats } from './models.ts';

const bytesOf = (...values: number[]) => new Uint8Array(Float32Array.from(values).buffer);

/** y = x * scale + shift. The scale starts four bytes into its file. */
export const SPLIT = {
  scale: bytesOf(NaN, 2, 3),
  shift: bytesOf(10, 20),
  feeds: { x: floats([1, 2]) },
  outputs: { y: floats([12, 26]) },
};

export function splitModel(scaleLocation = 'scale.bin', shiftLocation = 'shift.bin'): Uint8Array {
  return buildModel({
    inputs: [{ name: 'x', shape: [2] }],
    outputs: [{ name: 'y' }],
    nodes: [
      { op: 'Mul', inputs: ['x', 'scale'], outputs: ['scaled'] },
      { op: 'Add', inputs: ['scaled', 'shift'], outputs: ['y'] },
    ],
    externalInitializers: {
      scale: { dims: [2], location: scaleLocation, offset: 4 },
      shift: { dims: [2], location: shiftLocation },
    },
  });
}
