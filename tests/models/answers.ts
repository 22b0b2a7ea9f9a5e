// Turns each trained model's outputs into answers, one for each row, to set against the labels.
import {
  readJson,
  readTensors,
  type Case,
  type Sample,
  type Tensors,
} from '../../harness/case_folder.ts';
import type { PlainTensor } from '../../harness/npy.ts';
import { indexOfLargest, named, only } from '../../harness/tensors.ts';

export type AnswerReader = (outputs: Tensors, model: Case, sample: Sample) => string[];

function split(values: Float32Array, parts: number): Float32Array[] {
  const length = values.length / parts;
  return Array.from({ length: parts }, (_, part) =>
    values.subarray(part * length, (part + 1) * length),
  );
}

function rowsOf({ data, dims }: PlainTensor): Float32Array[] {
  return split(data as Float32Array, dims[0] ?? 1);
}

function dot(left: number[], right: number[]): number {
  return left.reduce((sum, value, index) => sum + value * (right[index] ?? NaN), 0);
}

/** The mean of a sentence's own tokens, scaled to length one, as sentence-transformers pools. */
function embed(tokens: Float32Array[]): number[] {
  const sum = Array.from(tokens[0] ?? [], (_, column) =>
    tokens.reduce((total, token) => total + (token[column] ?? NaN), 0),
  );
  const length = Math.sqrt(dot(sum, sum));
  return sum.map((value) => value / length);
}

/** The label of the sentence that is most like each one. */
export const nearestTopics: AnswerReader = (outputs, _model, sample) => {
  const output = only(outputs);
  const labels = readJson(sample, 'labels.json') as string[];
  const mask = readTensors(sample, 'inputs').attention_mask?.data ?? [];
  const length = output.dims[1] ?? 0;
  const embeddings = rowsOf(output).map((row, sentence) =>
    embed(split(row, length).filter((_, token) => mask[sentence * length + token] === 1n)),
  );
  return embeddings.map((one) => {
    const similarities = embeddings.map((other) => (other === one ? -Infinity : dot(one, other)));
    return labels[indexOfLargest(similarities)] ?? '';
  });
};

export const topClasses: AnswerReader = (outputs, model) => {
  const classes = readJson(model, 'classes.json') as string[];
  return rowsOf(only(outputs)).map((logits) => classes[indexOfLargest(logits)] ?? '');
};

/** Greedy CTC decoding: the best class at each step, less repeats. The blank's text is empty. */
export function recognizedText(outputs: Tensors, model: Case): string[] {
  const output = only(outputs);
  const characters = readJson(model, 'classes.json') as string[];
  return rowsOf(output).map((line) =>
    split(line, output.dims[1] ?? 0)
      .map(indexOfLargest)
      .filter((best, step, all) => best !== all[step - 1])
      .map((best) => characters[best])
      .join(''),
  );
}

/** BlazeFace scores two grids of anchors, each row by row. */
const FACE_GRIDS = [
  { output: 'Identity:0', side: 16, anchorsPerCell: 2 },
  { output: 'Identity_1:0', side: 8, anchorsPerCell: 6 },
];

/** The ninth of the picture that holds the anchor most likely to be a face. */
export const facePlace: AnswerReader = (outputs) => {
  const anchors = FACE_GRIDS.flatMap(({ output, side, anchorsPerCell }) =>
    Array.from(named(outputs, output).data as Float32Array, (logit, index) => {
      const cell = Math.floor(index / anchorsPerCell);
      const third = (position: number) => Math.floor((3 * (position + 0.5)) / side);
      const row = ['top', 'middle', 'bottom'][third(Math.floor(cell / side))];
      const column = ['left', 'centre', 'right'][third(cell % side)];
      return { logit, place: [row, column].join(' ') };
    }),
  );
  const best = anchors.reduce((one, other) => (other.logit > one.logit ? other : one));
  return [best.logit > 0 ? best.place : 'no face'];
};

/** The class of the largest box that DETR puts around something. */
export const largestObject: AnswerReader = (outputs, model) => {
  const classes = readJson(model, 'classes.json') as string[];
  const { data, dims } = named(outputs, 'logits');
  const queries = dims[1] ?? 0;
  // The class after the named ones is "no object".
  const found = split(data as Float32Array, queries).map((row) => classes[indexOfLargest(row)]);
  const areas = split(named(outputs, 'pred_boxes').data as Float32Array, queries).map(
    ([, , width = 0, height = 0], query) => (found[query] === undefined ? 0 : width * height),
  );
  return [found[indexOfLargest(areas)] ?? 'nothing'];
};
