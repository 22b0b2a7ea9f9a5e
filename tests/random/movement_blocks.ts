// Nodes that move elements or reduce them, and the shape arithmetic that exporters write.
import {
  axesOf,
  lengthOf,
  sizeOf,
  withLength,
  type Block,
  type Graph,
  type Value,
} from './graph.ts';

export function transposed(graph: Graph, x: Value, perm: readonly number[]): Value {
  const shape = perm.map((axis) => lengthOf(x.shape, axis));
  return graph.node('Transpose', [x], shape, { perm });
}

/** An axis, counted from either end. */
function spelled(graph: Graph, x: Value, axis: number): number {
  return graph.random.chance() ? axis : axis - x.shape.length;
}

export function reduced(graph: Graph, op: string, x: Value, axes: number[], keeps = true): Value {
  const shape = x.shape.flatMap((size, axis) => (!axes.includes(axis) ? size : keeps ? 1 : []));
  const list = axes.map((axis) => spelled(graph, x, axis));
  const keepdims = Number(keeps);
  return graph.opset >= (op === 'ReduceSum' ? 13 : 18)
    ? graph.node(op, [x, graph.integers(list)], shape, { keepdims })
    : graph.node(op, [x], shape, { keepdims, axes: list });
}

export const reduction: Block = (graph, x) => {
  const { random } = graph;
  const some = random.shuffled(axesOf(x.shape)).slice(0, random.integer(1, 2));
  const axes = x.shape.length === 4 && random.chance() ? [2, 3] : some;
  const keeps = axes.length === x.shape.length || random.chance();
  return reduced(graph, random.pick(['ReduceMean', 'ReduceMean', 'ReduceMax']), x, axes, keeps);
};

export const transposition: Block = (graph, x) => {
  const axes = axesOf(x.shape);
  // The order that follows each convolution inside the engine, which passes look for.
  const channelsFirst = [0, axes.length - 1, ...axes.slice(1, -1)];
  const isImage = axes.length >= 3 && graph.random.chance(0.4);
  return transposed(graph, x, isImage ? channelsFirst : graph.random.shuffled(axes));
};

export const concatenation: Block = (graph, x) => {
  const { random } = graph;
  const axis = random.pick(axesOf(x.shape));
  const across = (value: Value) => String(withLength(value.shape, axis, 0));
  const fitting = graph.reusable.filter((each) => across(each) === across(x));
  const other = random.chance(0.7)
    ? random.pick([x, ...fitting])
    : graph.weights(withLength(x.shape, axis, random.integer(1, 3)));
  const shape = withLength(x.shape, axis, lengthOf(x.shape, axis) + lengthOf(other.shape, axis));
  return graph.node('Concat', random.shuffled([x, other]), shape, {
    axis: spelled(graph, x, axis),
  });
};

export const selection: Block = (graph, x) => {
  const { random } = graph;
  const axis = random.pick(axesOf(x.shape));
  const size = lengthOf(x.shape, axis);
  if (random.chance(0.3)) {
    const indices = [0, 1, 2].map(() => random.integer(-size, size - 1));
    return graph.node('Gather', [x, graph.integers(indices)], withLength(x.shape, axis, 3), {
      axis,
    });
  }
  const start = random.integer(0, size - 1);
  const step = random.pick([1, 1, 2, -1, -2]);
  const length = Math.ceil((step > 0 ? size - start : start + 1) / Math.abs(step));
  const bounds = [start, step * 1e6, spelled(graph, x, axis), step];
  const inputs = [x, ...bounds.map((each) => graph.integers([each]))];
  return graph.node('Slice', inputs, withLength(x.shape, axis, length));
};

export const padding: Block = (graph, x) => {
  const { random } = graph;
  const amounts = () => x.shape.map((_, axis) => (axis < 2 ? 0 : random.integer(0, 2)));
  const [before, after] = [amounts(), amounts()];
  const shape = x.shape.map((size, axis) => size + lengthOf(before, axis) + lengthOf(after, axis));
  const mode = random.pick(['constant', 'edge']);
  return graph.node('Pad', [x, graph.integers([...before, ...after])], shape, { mode });
};

/** Keeps the first axes, and joins the rest or splits them anew. */
export const reshaping: Block = (graph, x) => {
  const { random } = graph;
  const kept = x.shape.slice(0, random.integer(0, Math.min(x.shape.length, 2)));
  const rest = sizeOf(x.shape) / sizeOf(kept);
  const split = random.pick([[], ...[1, 2, 3, 5].filter((n) => rest % n === 0).map((n) => [n])]);
  const shape = [...kept, ...split, rest / sizeOf(split)];
  if (kept.length === 0 || random.chance()) {
    return graph.node('Reshape', [x, graph.integers([...kept.map(() => 0), ...split, -1])], shape);
  }
  const measured = graph.node('Shape', [x], [x.shape.length]);
  const first = graph.node('Gather', [measured, graph.integers(axesOf(kept))], [kept.length]);
  const parts = [first, graph.integers([...split, -1])];
  const wanted = graph.node('Concat', parts, [shape.length], { axis: 0 });
  if (random.chance(0.3)) graph.output(random.pick([measured, wanted]), 'int64');
  return graph.node('Reshape', [x, wanted], shape);
};
