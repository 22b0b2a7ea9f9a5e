// Activations, short and long-hand, and arithmetic that broadcasts.
import { broadcastsTo, sizeOf, type Block, type Graph, type Shape, type Value } from './graph.ts';
import { reduced } from './movement_blocks.ts';

/** A shape that broadcasts to `shape`: all of it, one axis, one number or any part. */
export function partOf({ random }: Graph, shape: Shape): Shape {
  const only = (kept: number) => shape.map((size, axis) => (axis === kept ? size : 1));
  const some = shape.map((size) => (random.chance() ? size : 1));
  const part = random.pick([shape, only(1), only(shape.length - 1), only(-1), some]);
  const leadingOnes = [...part, 0].findIndex((size) => size !== 1);
  return part.slice(random.integer(0, leadingOnes));
}

export function scaled(graph: Graph, x: Value, factor: number): Value {
  const shape = graph.random.pick([[], [], [1]]);
  return graph.random.chance()
    ? graph.commuted('Mul', x, graph.scalar(factor, shape))
    : graph.elementwise('Div', [x, graph.scalar(1 / factor, shape)]);
}

/** Usually the number that a fusion looks for, and otherwise one that it must not take for it. */
export function nearly({ random }: Graph, number: number): number {
  return random.chance(0.9) ? number : number * random.pick([0.5, 1.01, 2]);
}

export const activation: Block = (graph, x) => {
  const { random, opset } = graph;
  const real = (low: number, high: number) => ({ float: random.real(low, high) });
  const op = random.pick([
    ...['Relu', 'Relu', 'Clip', 'LeakyRelu', 'HardSigmoid', 'PRelu', 'Sigmoid', 'Tanh', 'Erf'],
    ...['Exp', 'Neg', 'Abs', 'Identity'],
    ...(opset >= 14 ? ['HardSwish'] : []),
    ...(opset >= 20 ? ['Gelu', 'Gelu'] : []),
  ]);
  switch (op) {
    case 'Clip':
      return graph.elementwise(op, [x, graph.weights([], -2, 0), graph.weights([], 0.5, 2)]);
    case 'LeakyRelu':
      return graph.elementwise(op, [x], { alpha: real(-1, 2) });
    case 'HardSigmoid':
      return graph.elementwise(op, [x], { alpha: real(0.1, 0.4), beta: real(0.4, 0.6) });
    case 'PRelu':
      return graph.elementwise(op, [x, graph.weights(partOf(graph, x.shape))]);
    case 'Exp':
      return graph.elementwise(op, [graph.elementwise('Tanh', [x])]);
    case 'Gelu':
      return graph.elementwise(op, [x], { approximate: random.pick(['none', 'tanh']) });
    default:
      return graph.elementwise(op, [x]);
  }
};

/** GELU, Swish or hard-swish, as `x * gate(x) * factor` in any order. */
export const gatedActivation: Block = (graph, x) => {
  const { random } = graph;
  const plus = (value: Value, number: number) =>
    graph.exposed(graph.commuted('Add', value, graph.scalar(nearly(graph, number))));
  const of = (op: string, factor: number) =>
    graph.exposed(graph.elementwise(op, [factor === 1 ? x : scaled(graph, x, factor)]));
  const [gate, factor] = random.pick<() => [Value, number]>([
    () => [plus(of('Erf', nearly(graph, Math.SQRT1_2)), 1), 0.5],
    () => [of('Sigmoid', random.pick([1, 1.702, -1])), 1],
    () => [graph.elementwise('HardSigmoid', [x], { alpha: { float: nearly(graph, 1 / 6) } }), 1],
    () => {
      const bounds = [graph.scalar(0), graph.scalar(nearly(graph, 6))];
      return [graph.elementwise('Clip', [plus(x, 3), ...bounds]), 1 / 6];
    },
  ])();
  const place = random.pick(['x', 'gate', 'product']);
  const scaledAt = (here: string, value: Value) =>
    here === place && factor !== 1 ? scaled(graph, value, nearly(graph, factor)) : value;
  return scaledAt('product', graph.commuted('Mul', scaledAt('x', x), scaledAt('gate', gate)));
};

export const withConstant: Block = (graph, x) => {
  const { random } = graph;
  const op = random.pick(['Add', 'Add', 'Mul', 'Mul', 'Sub', 'Div']);
  const addsAxis = x.shape.length < 4 && random.chance(0.05);
  const shape = addsAxis ? [1, ...x.shape.map(() => 1)] : partOf(graph, x.shape);
  const sign = random.pick([1, 1, -1]);
  const constant = graph.weights(shape, sign * 0.5, sign * 1.5);
  return op === 'Div' ? graph.elementwise(op, [x, constant]) : graph.commuted(op, x, constant);
};

export const withEarlierValue: Block = (graph, x) => {
  const { random } = graph;
  const fitting = graph.reusable.filter(
    (each) =>
      each !== x && (broadcastsTo(each.shape, x.shape) || broadcastsTo(x.shape, each.shape)),
  );
  const other =
    fitting.length > 0 && random.chance(0.7)
      ? random.pick(fitting.slice(-3))
      : graph.input(partOf(graph, x.shape));
  const op = random.pick(['Add', 'Add', 'Add', 'Sum', 'Mul', 'Max', 'Min']);
  return graph.commuted(op, x, op === 'Mul' ? graph.elementwise('Sigmoid', [other]) : other);
};

/** Integers and conditions come from inputs, since a rounding error could flip a computed one. */
export const withIntegers: Block = (graph, x) => {
  const { random } = graph;
  const integers = (shape: Shape, low: number) => {
    const data = new Int32Array(sizeOf(shape)).map(() => random.integer(low, 9));
    return graph.feed({ type: 'int32', data, dims: shape });
  };
  const op = random.pick(['Add', 'Sub', 'Mul', 'Div', 'Mod']);
  const result = graph.elementwise(op, [
    integers(x.shape, -9),
    integers(partOf(graph, x.shape), 1),
  ]);
  graph.output(random.chance() ? result : reduced(graph, 'ReduceSum', result, [0]), 'int32');
  const condition = graph.elementwise('Greater', [result, integers([], -2)]);
  graph.output(condition, 'bool');
  return graph.elementwise('Where', [condition, x, graph.weights(partOf(graph, x.shape))]);
};
