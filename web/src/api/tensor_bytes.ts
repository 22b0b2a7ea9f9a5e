// The caller's tensors as an engine takes and gives them.
import { bytesOf, elementsIn, elementTypeNumbered, onnxNumberOf } from '../core/element_types.ts';
import { decodeStrings } from '../core/strings.ts';
import { sizeOf, Tensor } from '../core/tensor.ts';
import { withOwnBytes, type NamedBytes } from '../engine/named_bytes.ts';
import { fillFetch, type RunRequest } from './run_arguments.ts';

/** `isForWorker` copies the bytes now: a message is sent later, and would take them. */
export function bytesOfInputs(inputs: RunRequest['inputs'], isForWorker: boolean): NamedBytes[] {
  return inputs.map(([name, { type, data, dims }]) => {
    const input = { name, onnxType: onnxNumberOf(type), dims, bytes: bytesOf(data) };
    return isForWorker ? withOwnBytes(input) : input;
  });
}

export function tensorOf({ onnxType, dims, bytes }: NamedBytes): Tensor {
  const type = elementTypeNumbered(onnxType);
  const { buffer } = bytes;
  const data = type === 'string' ? decodeStrings(buffer, sizeOf(dims)) : elementsIn(type, buffer);
  return new Tensor(type, data, dims);
}

export function tensorsOfOutputs(
  outputs: NamedBytes[],
  fetches: RunRequest['fetches'],
): Record<string, Tensor> {
  const tensors = new Map(outputs.map((output) => [output.name, tensorOf(output)]));
  return asFetched(tensors, fetches, tensors.keys());
}

/** In the order of the fetches, or else of `names`, and in any tensors that the caller gave. */
export function asFetched(
  tensors: Map<string, Tensor>,
  fetches: RunRequest['fetches'],
  names: Iterable<string>,
): Record<string, Tensor> {
  const entries = Array.from(fetches?.keys() ?? names, (name) => {
    const [tensor, target] = [tensors.get(name) as Tensor, fetches?.get(name)];
    return [name, target ? fillFetch(name, target, tensor) : tensor] as const;
  });
  return Object.fromEntries(entries);
}
