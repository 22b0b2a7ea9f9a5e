// A model whose two weights are external data.
import schema from '../../node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js';
import { buildModel } from '../cases/onnx_builder.ts';
import { floats } from './models.ts';

const { ModelProto, TensorProto } = schema.onnx;

const bytesOf = (...values: number[]) => new Uint8Array(Float32Array.from(values).buffer);

/** y = x * scale + shift. The scale starts four bytes into its file. */
export const SPLIT = {
  scale: bytesOf(NaN, 2, 3),
  shift: bytesOf(10, 20),
  feeds: { x: floats([1, 2]) },
  outputs: { y: floats([12, 26]) },
};

export function splitModel(scaleLocation = 'scale.bin', shiftLocation = 'shift.bin'): Uint8Array {
  const model = ModelProto.decode(
    buildModel({
      inputs: [{ name: 'x', shape: [2] }],
      outputs: [{ name: 'y' }],
      nodes: [
        { op: 'Mul', inputs: ['x', 'scale'], outputs: ['scaled'] },
        { op: 'Add', inputs: ['scaled', 'shift'], outputs: ['y'] },
      ],
    }),
  );
  const external = (name: string, location: string, offset: string) => ({
    name,
    dataType: TensorProto.DataType.FLOAT,
    dims: [2],
    dataLocation: TensorProto.DataLocation.EXTERNAL,
    externalData: Object.entries({ location, offset }).map(([key, value]) => ({ key, value })),
  });
  model.graph!.initializer = [
    external('scale', scaleLocation, '4'),
    external('shift', shiftLocation, '0'),
  ];
  return new Uint8Array(ModelProto.encode(model).finish());
}
