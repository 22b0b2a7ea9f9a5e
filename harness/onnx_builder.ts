// Tiny ONNX models, valid or not, for tests that need no expected values from onnxruntime.
//
//   buildModel({
//     inputs: [{ name: 'x', shape: ['batch', 3] }],
//     outputs: [{ name: 'y' }],
//     nodes: [{ op: 'Softmax', inputs: ['x'], outputs: ['y'], attributes: { axis: 1 } }],
//   });

// onnxruntime-web ships ONNX's schema compiled for JavaScript, but does not export it by name.
import schema from '../node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js';
import type { onnx as Onnx } from '../node_modules/onnxruntime-web/lib/onnxjs/ort-schema/protobuf/onnx.js';
import { bytesOf, type ElementType, type PlainTensor } from './npy.ts';

const { AttributeProto, ModelProto, TensorProto } = schema.onnx;

const DATA_TYPES = {
  bool: TensorProto.DataType.BOOL,
  int8: TensorProto.DataType.INT8,
  int16: TensorProto.DataType.INT16,
  int32: TensorProto.DataType.INT32,
  int64: TensorProto.DataType.INT64,
  uint8: TensorProto.DataType.UINT8,
  uint16: TensorProto.DataType.UINT16,
  uint32: TensorProto.DataType.UINT32,
  uint64: TensorProto.DataType.UINT64,
  float16: TensorProto.DataType.FLOAT16,
  float32: TensorProto.DataType.FLOAT,
  float64: TensorProto.DataType.DOUBLE,
  bfloat16: TensorProto.DataType.BFLOAT16,
  // These are newer than the schema.
  float8e4m3fn: 17,
  uint4: 21,
  int4: 22,
  string: TensorProto.DataType.STRING,
  complex64: TensorProto.DataType.COMPLEX64,
} satisfies Record<ElementType, number> & Record<string, number>;

export interface ValueDescription {
  name: string;
  /** float32 when left out. */
  type?: keyof typeof DATA_TYPES;
  /** A string names a dynamic dimension. No rank is declared when this is left out. */
  shape?: readonly (number | string)[];
}

/** A bare number is an integer attribute, and an array a list of integers. */
export type Attribute =
  number | readonly number[] | string | { float: number } | PlainTensor | GraphDescription;

export interface NodeDescription {
  op: string;
  inputs: readonly string[];
  outputs: readonly string[];
  name?: string;
  domain?: string;
  attributes?: Record<string, Attribute>;
}

export interface ExternalTensor {
  dims: readonly number[];
  location: string;
  offset?: number;
}

export interface GraphDescription {
  inputs: readonly ValueDescription[];
  outputs: readonly ValueDescription[];
  nodes: readonly NodeDescription[];
  initializers?: Record<string, PlainTensor>;
  /** Of float32. */
  externalInitializers?: Record<string, ExternalTensor>;
}

export interface ModelDescription extends GraphDescription {
  /** 17 when left out. */
  opset?: number;
  /** Of its metadata. */
  properties?: Record<string, string>;
}

function valueInfo({ name, type = 'float32', shape }: ValueDescription): Onnx.IValueInfoProto {
  const dim = shape?.map((size) =>
    typeof size === 'string' ? { dimParam: size } : { dimValue: size },
  );
  return {
    name,
    type: { tensorType: { elemType: DATA_TYPES[type], shape: dim ? { dim } : null } },
  };
}

function tensorProto(name: string, tensor: PlainTensor): Onnx.ITensorProto {
  const { type, dims } = tensor;
  return { name, dataType: DATA_TYPES[type], dims: [...dims], rawData: bytesOf(tensor) };
}

function externalProto(name: string, tensor: ExternalTensor): Onnx.ITensorProto {
  const { dims, location, offset = 0 } = tensor;
  return {
    name,
    dataType: DATA_TYPES.float32,
    dims: [...dims],
    dataLocation: TensorProto.DataLocation.EXTERNAL,
    externalData: [
      { key: 'location', value: location },
      { key: 'offset', value: String(offset) },
    ],
  };
}

function attributeProto(name: string, value: Attribute): Onnx.IAttributeProto {
  const { INT, INTS, FLOAT, STRING, TENSOR, GRAPH } = AttributeProto.AttributeType;
  if (typeof value === 'number') return { name, type: INT, i: value };
  if (typeof value === 'string') return { name, type: STRING, s: Buffer.from(value) };
  if ('float' in value) return { name, type: FLOAT, f: value.float };
  if ('dims' in value) return { name, type: TENSOR, t: tensorProto('', value) };
  if ('nodes' in value) return { name, type: GRAPH, g: graphProto(value) };
  return { name, type: INTS, ints: [...value] };
}

function nodeProto(node: NodeDescription): Onnx.INodeProto {
  const { op, inputs, outputs, name = '', domain = '', attributes = {} } = node;
  return {
    opType: op,
    name,
    domain,
    input: [...inputs],
    output: [...outputs],
    attribute: Object.entries(attributes).map(([key, value]) => attributeProto(key, value)),
  };
}

function graphProto(graph: GraphDescription): Onnx.IGraphProto {
  const { inputs, outputs, nodes, initializers = {}, externalInitializers = {} } = graph;
  return {
    name: 'test',
    input: inputs.map(valueInfo),
    output: outputs.map(valueInfo),
    node: nodes.map(nodeProto),
    initializer: [
      ...Object.entries(initializers).map(([name, value]) => tensorProto(name, value)),
      ...Object.entries(externalInitializers).map(([name, value]) => externalProto(name, value)),
    ],
  };
}

/** The bytes of an ONNX file. */
export function buildModel(model: ModelDescription): Uint8Array {
  const { nodes, opset = 17 } = model;
  const otherDomains = [...new Set(nodes.flatMap(({ domain }) => (domain ? [domain] : [])))];
  const encoded = ModelProto.encode({
    irVersion: 8,
    metadataProps: Object.entries(model.properties ?? {}).map(([key, value]) => ({ key, value })),
    opsetImport: [
      { domain: '', version: opset },
      ...otherDomains.map((domain) => ({ domain, version: 1 })),
    ],
    graph: graphProto(model),
  }).finish();
  // protobufjs returns a slice of a shared pool; a copy owns its whole buffer.
  return new Uint8Array(encoded);
}
