// Reads the arguments of InferenceSession.run, in each of onnxruntime's forms.
import { bytesOf } from './element_types.ts';
import { codedError, errorAt, invalidArgument, kindOf } from './errors.ts';
import { toTensor, type Tensor } from './tensor.ts';

function tensorAt(place: string, value: unknown): Tensor {
  try {
    return toTensor(value);
  } catch (error) {
    throw errorAt(place, 'invalid_input', error);
  }
}

function isTensor(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Array.isArray((value as Tensor).dims);
}

export function readFeeds(feeds: unknown): Map<string, Tensor> {
  if (kindOf(feeds) !== 'Object' || isTensor(feeds)) {
    const given = isTensor(feeds) ? 'a tensor' : kindOf(feeds);
    throw invalidArgument(`feeds must be an object with a tensor for each input, not ${given}`);
  }
  const entries = Object.entries(feeds as object);
  return new Map(entries.map(([name, value]) => [name, tensorAt(`input "${name}"`, value)]));
}

/** The outputs to compute, each with the caller's own tensor to fill if there is one. */
export function readFetches(
  fetchesOrOptions: unknown,
  outputNames: readonly string[],
): Map<string, Tensor | null> {
  const checkedName = (name: unknown) => {
    if (typeof name === 'string') return name;
    throw invalidArgument(`fetches must hold output names, not ${kindOf(name)}`);
  };
  const argument = fetchesOrOptions ?? {};
  if (Array.isArray(argument)) {
    if (argument.length === 0) throw invalidArgument('fetches must name at least one output');
    return new Map(Array.from(argument, (name: unknown) => [checkedName(name), null]));
  }
  if (kindOf(argument) !== 'Object' || isTensor(argument)) {
    const given = isTensor(argument) ? 'a tensor' : kindOf(argument);
    throw invalidArgument(`fetches must be an array of output names or an object, not ${given}`);
  }
  // An object that gives no output a tensor or null is the run's options.
  const fetches = Object.entries(argument).filter(
    ([name, value]) => isTensor(value) || (value === null && outputNames.includes(name)),
  ) as [string, Tensor | null][];
  if (fetches.length === 0) return new Map(outputNames.map((name) => [name, null]));
  return new Map(fetches);
}

/** Copies an output into the tensor that the caller gave for it, and returns that tensor. */
export function fillFetch(name: string, target: Tensor, output: Tensor): Tensor {
  const place = `output "${name}"`;
  const room = tensorAt(place, target);
  const [made, given] = [output, room].map(({ type, dims }) => `${type} [${dims.join()}]`);
  if (made !== given) {
    throw codedError(
      'invalid_input',
      `${place} is ${String(made)}, but the tensor given for it is ${String(given)}`,
    );
  }
  bytesOf(room.data).set(bytesOf(output.data));
  return target;
}
