// Strings random blocks together. One seed always gives one graph.
import * as elementwise from './elementwise_blocks.ts';
import { Graph, sizeOf, SMALLEST_OUTPUT, type Block, type Shape, type Value } from './graph.ts';
import * as matrix from './matrix_blocks.ts';
import * as movement from './movement_blocks.ts';
import { Random } from './random.ts';
import * as windows from './window_blocks.ts';

const CHAINS = 6;
const LONGEST_CHAIN = 8;
/** The reference backend is slow, so a chain ends at a larger value. */
const LARGEST_VALUE = 10_000;

/** Each with its share of the choices. What the passes fuse comes up most. */
const SHARES: [Block, number][] = [
  [windows.convolution, 10],
  [windows.transposedConvolution, 2],
  [windows.pooling, 3],
  [windows.enlargement, 1],
  [matrix.dense, 6],
  [matrix.attention, 2],
  [matrix.softmax, 1],
  [matrix.batchNormalization, 2],
  [matrix.normalization, 1],
  [matrix.longHandNormalization, 2],
  [elementwise.activation, 6],
  [elementwise.gatedActivation, 3],
  [elementwise.withConstant, 7],
  [elementwise.withEarlierValue, 6],
  [elementwise.withIntegers, 1],
  [movement.transposition, 2],
  [movement.concatenation, 2],
  [movement.reduction, 1],
  [movement.reshaping, 2],
  [movement.selection, 1],
  [movement.padding, 1],
];
const BLOCKS = SHARES.flatMap(([block, share]) => Array<Block>(share).fill(block));

function randomShape(random: Random): Shape {
  const batch = random.pick([1, 1, 2, 3]);
  const channels = random.pick([1, 3, 4, 6, 15, 17, 32, 33, 48]);
  const side = () => random.integer(1, 11);
  // Equal sizes let a confusion of axes through every check of shapes.
  const same = random.integer(2, 6);
  return random.pick([
    [batch, channels, side(), side()],
    [batch, channels, side(), side()],
    [same, same, same, same],
    [batch, channels, side() * 2],
    [batch, side(), channels],
    [side(), channels],
    [channels],
  ]);
}

function addChain(graph: Graph, start: Value): void {
  const { random } = graph;
  let x = start;
  for (let left = random.integer(2, LONGEST_CHAIN); left > 0;) {
    const next = random.pick(BLOCKS)(graph, x);
    // The nodes of a block that is passed over stay in the graph, for the engine to drop.
    if (!next || sizeOf(next.shape) < SMALLEST_OUTPUT) continue;
    x = graph.exposed(next);
    if (sizeOf(x.shape) > LARGEST_VALUE) break;
    graph.reusable.push(x);
    left--;
  }
  graph.output(x);
}

export function randomGraph(seed: number): Graph {
  const random = new Random(seed);
  const graph = new Graph(random);
  for (let chain = 0; chain < CHAINS; chain++) {
    // A chain may branch off another, whose value then has several consumers.
    const branches = chain > 0 && random.chance(0.3);
    if (!branches) graph.reusable.push(graph.input(randomShape(random)));
    addChain(graph, random.pick(graph.reusable.slice(branches ? -LONGEST_CHAIN : -1)));
  }
  return graph;
}
