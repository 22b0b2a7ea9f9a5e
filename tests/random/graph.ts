// A model while it grows. It knows each value's shape in the one sample that it will be run on.
import type { Tensors } from '../../harness/case_folder.ts';
import type { PlainTensor } from '../../harness/npy.ts';
import type {
  ModelDescription,
  NodeDescription,
  ValueDescription,
} from '../../harness/onnx_builder.ts';
import type { Random } from './random.ts';

export type Shape = readonly number[];
export type Attributes = NonNullable<NodeDescription['attributes']>;

export interface Value {
  name: string;
  shape: Shape;
}

/** With fewer elements, all of an output's sums may cancel, and its error looks large. */
export const SMALLEST_OUTPUT = 4;

export const sizeOf = (shape: Shape) => shape.reduce((a, b) => a * b, 1);
export const axesOf = (shape: Shape) => shape.map((_, axis) => axis);

/** The size along an axis, which may count from the end. Missing axes broadcast, so they are 1. */
export const lengthOf = (shape: Shape, axis: number) => shape.at(axis) ?? 1;

export function withLength(shape: Shape, axis: number, length: number): Shape {
  return shape.map((size, index) => (index === axis ? length : size));
}

export function broadcast(...shapes: Shape[]): Shape {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return Array.from({ length: rank }, (_, axis) =>
    Math.max(...shapes.map((shape) => lengthOf(shape, axis - rank))),
  );
}

export function broadcastsTo(shape: Shape, target: Shape): boolean {
  const fits = (size: number, axis: number) =>
    size === 1 || size === lengthOf(target, axis - shape.length);
  return shape.length <= target.length && shape.every(fits);
}

export class Graph {
  readonly feeds: Tensors = {};
  /** The floats that a later node may read, all of them about 1 in size. */
  readonly reusable: Value[] = [];
  readonly opset: number;

  readonly #inputs: ValueDescription[] = [];
  readonly #outputs = new Map<string, ValueDescription>();
  readonly #nodes: NodeDescription[] = [];
  readonly #initializers: Tensors = {};
  readonly #dynamicChance: number;
  #namesUsed = 0;

  constructor(readonly random: Random) {
    this.opset = random.pick([11, 13, 17, 20]);
    this.#dynamicChance = random.pick([0, 0.3, 1]);
  }

  #newName(stem: string): string {
    return `${stem}_${String(this.#namesUsed++)}`;
  }

  #randomFloats(shape: Shape, low: number, high: number): PlainTensor {
    const data = new Float32Array(sizeOf(shape)).map(() => this.random.real(low, high));
    return { type: 'float32', data, dims: shape };
  }

  feed(tensor: PlainTensor): Value {
    const name = this.#newName('input');
    const shape = tensor.dims.map((size) =>
      this.random.chance(this.#dynamicChance) ? this.#newName('size') : size,
    );
    this.#inputs.push({ name, type: tensor.type, shape });
    this.feeds[name] = tensor;
    return { name, shape: tensor.dims };
  }

  input(shape: Shape, low = -2, high = 2): Value {
    return this.feed(this.#randomFloats(shape, low, high));
  }

  constant(tensor: PlainTensor): Value {
    const name = this.#newName('constant');
    this.#initializers[name] = tensor;
    return { name, shape: tensor.dims };
  }

  /** Random floats. Now and then they are an input, which cannot be packed or folded. */
  weights(shape: Shape, low = -1, high = 1): Value {
    const tensor = this.#randomFloats(shape, low, high);
    return this.random.chance(0.1) ? this.feed(tensor) : this.constant(tensor);
  }

  scalar(number: number, shape: Shape = []): Value {
    return this.constant({ type: 'float32', data: Float32Array.of(number), dims: shape });
  }

  integers(list: readonly number[], shape: Shape = [list.length]): Value {
    return this.constant({ type: 'int64', data: BigInt64Array.from(list, BigInt), dims: shape });
  }

  /** Adds a node with one output, of this shape. */
  node(op: string, inputs: Value[], shape: Shape, attributes: Attributes = {}): Value {
    const name = this.#newName(op);
    this.#nodes.push({ op, inputs: inputs.map((each) => each.name), outputs: [name], attributes });
    return { name, shape };
  }

  elementwise(op: string, inputs: Value[], attributes: Attributes = {}): Value {
    return this.node(op, inputs, broadcast(...inputs.map(({ shape }) => shape)), attributes);
  }

  /** With the operands in either order. */
  commuted(op: string, a: Value, b: Value): Value {
    return this.elementwise(op, this.random.shuffled([a, b]));
  }

  output({ name }: Value, type: ValueDescription['type'] = 'float32'): void {
    this.#outputs.set(name, { name, type });
  }

  /** Now and then makes an inner value an output too, so that no fusion may swallow it. */
  exposed(value: Value): Value {
    if (sizeOf(value.shape) >= SMALLEST_OUTPUT && this.random.chance(0.07)) this.output(value);
    return value;
  }

  describe(): ModelDescription {
    return {
      inputs: this.#inputs,
      outputs: [...this.#outputs.values()],
      nodes: this.#nodes,
      initializers: this.#initializers,
      opset: this.opset,
    };
  }
}

/** Adds some nodes after `x`, or none if they do not suit its shape. */
export type Block = (graph: Graph, x: Value) => Value | undefined;
