// Convolution, pooling and resizing, in one and two dimensions.
import { lengthOf, sizeOf, type Attributes, type Block, type Shape } from './graph.ts';
import type { Random } from './random.ts';

const isImage = (shape: Shape) => shape.length === 3 || shape.length === 4;

interface Window {
  kernel: Shape;
  output: Shape;
  attributes: Attributes;
}

function randomAxis(random: Random, size: number, kernel: number, pools: boolean) {
  const stride = random.pick([1, 1, 1, 2, 2, 3]);
  const dilation = pools ? 1 : random.pick([1, 1, 1, 2, 3]);
  const extent = (kernel - 1) * dilation + 1;
  // onnxruntime refuses a pooling window that holds nothing but padding.
  const mostPadding = pools ? kernel - 1 : extent;
  const before = Math.max(random.integer(0, mostPadding), extent - size - mostPadding);
  const after = Math.max(random.integer(0, mostPadding), extent - size - before);
  const output = Math.floor((size + before + after - extent) / stride) + 1;
  return { kernel, stride, dilation, before, after, output };
}

function randomWindow(random: Random, image: Shape, pools: boolean): Window {
  const common = random.pick([1, 3, 3, 5, undefined, undefined]);
  const axes = image.map((size) => randomAxis(random, size, common ?? random.integer(1, 4), pools));
  const kernel = axes.map((axis) => axis.kernel);
  if (random.chance(0.4)) {
    const strides = axes.map((axis) =>
      random.chance(0.7) ? 1 : Math.min(axis.stride, axis.kernel),
    );
    const output = image.map((size, axis) => Math.ceil(size / lengthOf(strides, axis)));
    const auto_pad = random.pick(['SAME_UPPER', 'SAME_LOWER']);
    return { kernel, output, attributes: { kernel_shape: kernel, strides, auto_pad } };
  }
  const attributes = {
    kernel_shape: kernel,
    strides: axes.map((axis) => axis.stride),
    pads: [...axes.map((axis) => axis.before), ...axes.map((axis) => axis.after)],
    ...(pools ? {} : { dilations: axes.map((axis) => axis.dilation) }),
  };
  return { kernel, output: axes.map((axis) => axis.output), attributes };
}

export const convolution: Block = (graph, x) => {
  if (!isImage(x.shape)) return undefined;
  const { random } = graph;
  const channels = lengthOf(x.shape, 1);
  const group = random.pick([1, 1, 1, 2, 3, channels].filter((count) => channels % count === 0));
  const filters = random.chance()
    ? channels
    : group * random.pick(group === 1 ? [1, 5, 16, 18, 33, 66] : [1, 2, 3]);
  const { kernel, output, attributes } = randomWindow(random, x.shape.slice(2), false);
  const limit = Math.sqrt(3 / ((channels / group) * sizeOf(kernel)));
  const inputs = [x, graph.weights([filters, channels / group, ...kernel], -limit, limit)];
  if (random.chance(0.7)) inputs.push(graph.weights([filters]));
  const shape = [lengthOf(x.shape, 0), filters, ...output];
  return graph.node('Conv', inputs, shape, { ...attributes, group });
};

export const pooling: Block = (graph, x) => {
  if (!isImage(x.shape)) return undefined;
  const { random } = graph;
  const op = random.pick(['MaxPool', 'AveragePool']);
  const planes = x.shape.slice(0, 2);
  const image = x.shape.slice(2);
  if (random.chance(0.2)) return graph.node(`Global${op}`, [x], [...planes, ...image.map(() => 1)]);
  const { output, attributes } = randomWindow(random, image, true);
  if (op === 'AveragePool') attributes.count_include_pad = random.integer(0, 1);
  return graph.node(op, [x], [...planes, ...output], attributes);
};

export const transposedConvolution: Block = (graph, x) => {
  if (!isImage(x.shape)) return undefined;
  const { random } = graph;
  const channels = lengthOf(x.shape, 1);
  const group = random.pick([1, 1, 2, channels].filter((count) => channels % count === 0));
  const filters = random.pick(group === 1 ? [1, 5, 17] : [1, 2]);
  const axes = x.shape.slice(2).map((size) => {
    const [kernel, stride, dilation] = [
      random.integer(1, 4),
      random.integer(1, 3),
      random.pick([1, 1, 2]),
    ];
    const extra = random.integer(0, stride - 1);
    const before = random.integer(0, kernel - 1);
    const after = random.integer(0, kernel - 1 - before);
    const output = (size - 1) * stride + (kernel - 1) * dilation + 1 + extra - before - after;
    return { kernel, stride, dilation, extra, before, after, output };
  });
  const all = (key: keyof (typeof axes)[number]) => axes.map((axis) => axis[key]);
  const limit = Math.sqrt(group / channels);
  const weights = graph.weights([channels, filters, ...all('kernel')], -limit, limit);
  const shape = [lengthOf(x.shape, 0), group * filters, ...all('output')];
  return graph.node('ConvTranspose', [x, weights, graph.weights([group * filters])], shape, {
    group,
    strides: all('stride'),
    dilations: all('dilation'),
    output_padding: all('extra'),
    pads: [...all('before'), ...all('after')],
  });
};

export const enlargement: Block = (graph, x) => {
  if (x.shape.length !== 4) return undefined;
  const { random } = graph;
  const scales = [1, 1, random.integer(1, 3), 2];
  const floats = (list: number[]) =>
    graph.constant({ type: 'float32', data: Float32Array.from(list), dims: [list.length] });
  const shape = x.shape.map((size, axis) => size * lengthOf(scales, axis));
  const mode = random.pick(['nearest', 'linear']);
  return graph.node('Resize', [x, floats([]), floats(scales)], shape, { mode });
};
