// The caller's tensors as an engine takes and gives them.
import { bytesOf, elementsIn, elementTypeNumbered, onnxNumberOf } from '../core/element_types.ts';
import { Tensor } from '../core/tensor.ts';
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
  return new Tensor(type, elementsIn(type, bytes.buffer), dims);
}

export function tensorsOfOutputs(
  outputs: NamedBytes[],
  fetches: RunRequest['fetches'],
  toTensor = tensorOf,
): Record<string, Tensor> {
  const tensors = outputs.map((output) => [output.name, toTensor(output)] as const);
  const entries = tensors.map(([name, tensor]) => {
    const target = fetches?.get(name);
    return [name, target ? fillFetch(name, target, tensor) : tensor] as const;
  });
  return Object.fromEntries(entries);
}
