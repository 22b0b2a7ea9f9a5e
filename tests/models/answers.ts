// Turns each trained model's output into answers, one for each row, to set against the labels.
import { readJson, readTensors, type Case, type Sample } from '../cases/case_folder.ts';
import type { PlainTensor } from '../cases/npy.ts';

export type AnswerReader = (output: PlainTensor, model: Case, sample: Sample) => string[];

function split(values: Float32Array, parts: number): Float32Array[] {
  const length = values.length / parts;
  return Array.from({ length: parts }, (_, part) =>
    values.subarray(part * length, (part + 1) * length),
  );
}

function rowsOf({ data, dims }: PlainTensor): Float32Array[] {
  return split(data as Float32Array, dims[0] ?? 1);
}

function indexOfLargest(values: Float32Array | number[]): number {
  return values.indexOf(Math.max(...values));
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
export const nearestTopics: AnswerReader = (output, _model, sample) => {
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

export const topClasses: AnswerReader = (output, model) => {
  const classes = readJson(model, 'classes.json') as string[];
  return rowsOf(output).map((logits) => classes[indexOfLargest(logits)] ?? '');
};

/** Greedy CTC decoding: the best class at each step, less repeats. The blank's text is empty. */
export const recognizedText: AnswerReader = (output, model) => {
  const characters = readJson(model, 'classes.json') as string[];
  return rowsOf(output).map((line) =>
    split(line, output.dims[1] ?? 0)
      .map(indexOfLargest)
      .filter((best, step, all) => best !== all[step - 1])
      .map((best) => characters[best])
      .join(''),
  );
};
