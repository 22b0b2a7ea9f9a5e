// Matrix products, softmax, attention and normalization.
import { nearly, partOf, scaled } from './elementwise_blocks.ts';
import {
  axesOf,
  broadcast,
  lengthOf,
  sizeOf,
  type Block,
  type Graph,
  type Value,
} from './graph.ts';
import { reduced, transposed } from './movement_blocks.ts';

const WIDTHS = [1, 3, 8, 17, 32, 67];
/** A shorter row is too often nearly constant, and normalizing that magnifies any error. */
const SHORTEST_NORMALIZED_ROW = 5;

function product(graph: Graph, a: Value, b: Value): Value {
  const batch = broadcast(a.shape.slice(0, -2), b.shape.slice(0, -2));
  return graph.node('MatMul', [a, b], [...batch, ...a.shape.slice(-2, -1), lengthOf(b.shape, -1)]);
}

export const dense: Block = (graph, x) => {
  const { random } = graph;
  const transA = x.shape.length === 2 && random.chance(0.2);
  const depth = lengthOf(x.shape, transA ? 0 : -1);
  const columns = random.chance(0.4) && depth < 100 ? depth : random.pick(WIDTHS);
  const weights = (shape: number[]) =>
    graph.weights(shape, -Math.sqrt(3 / depth), Math.sqrt(3 / depth));
  if (x.shape.length !== 2 || (!transA && random.chance(0.3))) {
    const batch = random.chance(0.15) ? partOf(graph, x.shape.slice(0, -2)) : [];
    return product(graph, x, weights([...batch, depth, columns]));
  }
  const transB = random.chance();
  const shape = [lengthOf(x.shape, transA ? 1 : 0), columns];
  const inputs = [x, weights(transB ? [columns, depth] : [depth, columns])];
  if (random.chance(0.8)) inputs.push(graph.weights(partOf(graph, shape)));
  return graph.node('Gemm', inputs, shape, {
    transA: Number(transA),
    transB: Number(transB),
    alpha: { float: random.pick([1, 1, -0.7]) },
    beta: { float: random.pick([1, 1, 0, 1.3]) },
  });
};

function softmaxOf(graph: Graph, x: Value, lastAxisChance: number): Value {
  const axis = graph.random.chance(lastAxisChance) ? -1 : graph.random.pick(axesOf(x.shape));
  return graph.elementwise('Softmax', [x], { axis });
}

export const softmax: Block = (graph, x) => softmaxOf(graph, x, 0.5);

export const attention: Block = (graph, x) => {
  const { random } = graph;
  const depth = lengthOf(x.shape, -1);
  if (x.shape.length < 2 || depth > 100) return undefined;
  const shuffledInput = (rows: number, columns: number) => {
    const batch = x.shape.slice(0, -2).map((size) => (random.chance(0.8) ? size : 1));
    const shape = [...batch, rows, columns];
    if (random.chance(0.3)) return graph.weights(shape);
    const order = random.shuffled(axesOf(shape));
    const stored = graph.input(order.map((axis) => lengthOf(shape, axis)));
    return transposed(
      graph,
      stored,
      axesOf(shape).map((axis) => order.indexOf(axis)),
    );
  };
  const attendsToItself = lengthOf(x.shape, -2) < 100 && random.chance(0.3);
  const length = attendsToItself ? lengthOf(x.shape, -2) : random.pick(WIDTHS);
  const swapped = [...axesOf(x.shape).slice(0, -2), x.shape.length - 1, x.shape.length - 2];
  const keys = attendsToItself ? transposed(graph, x, swapped) : shuffledInput(depth, length);
  const values = attendsToItself ? x : shuffledInput(length, random.pick([depth, 5]));

  const place = random.pick(['queries', 'keys', 'scores']);
  const scaledAt = (here: string, value: Value) =>
    graph.exposed(here === place ? scaled(graph, value, 1 / Math.sqrt(depth)) : value);
  let scores = scaledAt('scores', product(graph, scaledAt('queries', x), scaledAt('keys', keys)));
  if (random.chance()) {
    scores = graph.commuted('Add', scores, graph.input(partOf(graph, scores.shape), -8, 0));
  }
  return product(graph, graph.exposed(softmaxOf(graph, scores, 0.9)), values);
};

export const batchNormalization: Block = (graph, x) => {
  if (x.shape.length < 2) return undefined;
  const parameters = [0.5, -1, -1, 0.5].map((low) =>
    graph.weights([lengthOf(x.shape, 1)], low, 1.5),
  );
  return graph.node('BatchNormalization', [x, ...parameters], x.shape);
};

/** Each form ends with a shift, or a later mean would be nothing but rounding error. */
export const normalization: Block = (graph, x) => {
  const { random } = graph;
  const byInstance = graph.opset < 17 || random.chance(0.3);
  const axis = byInstance ? 2 : random.pick([x.shape.length - 1, random.pick(axesOf(x.shape))]);
  if (sizeOf(x.shape.slice(axis)) < SHORTEST_NORMALIZED_ROW) return undefined;
  const shape = byInstance ? [lengthOf(x.shape, 1)] : x.shape.slice(axis);
  const inputs = [x, graph.weights(shape, 0.5, 1.5), graph.weights(shape)];
  const epsilon = { float: random.real(0.02, 0.2) };
  if (byInstance) return graph.node('InstanceNormalization', inputs, x.shape, { epsilon });
  if (random.chance()) return graph.node('LayerNormalization', inputs, x.shape, { axis, epsilon });
  const unshifted = graph.node('LayerNormalization', inputs.slice(0, 2), x.shape, {
    axis,
    epsilon,
  });
  return graph.commuted('Add', graph.exposed(unshifted), graph.weights(shape));
};

export const longHandNormalization: Block = (graph, given) => {
  const { random } = graph;
  if (lengthOf(given.shape, -1) < SHORTEST_NORMALIZED_ROW) return undefined;
  // Without this residual a row might be constant, and the output nothing but rounding error.
  const x = graph.commuted('Add', given, graph.input(given.shape));
  const mean = (of: Value) => {
    const axis = random.chance(0.9) ? x.shape.length - 1 : random.pick(axesOf(x.shape));
    return reduced(graph, 'ReduceMean', of, [axis]);
  };
  const centered = graph.exposed(graph.elementwise('Sub', [x, mean(x)]));
  const squares = random.chance()
    ? graph.elementwise('Mul', [centered, centered])
    : graph.elementwise('Pow', [centered, graph.scalar(random.chance(0.9) ? 2 : 4)]);
  const variance = graph.commuted('Add', mean(squares), graph.scalar(nearly(graph, 0.1)));
  let y = graph.elementwise('Div', [
    centered,
    graph.exposed(graph.elementwise('Sqrt', [variance])),
  ]);
  for (const op of random.pick([['Mul', 'Add'], ['Mul', 'Add'], ['Add', 'Mul'], ['Add']])) {
    const shape = random.chance(0.7) ? x.shape.slice(-1) : partOf(graph, x.shape);
    y = graph.commuted(op, graph.exposed(y), graph.weights(shape, 0.5, 1.5));
  }
  return y;
};
