// Copies tensors into and out of wasm memory, once each. No view of that memory leaves this file.
import { bytesOf, copyElements, elementTypeNumbered, onnxNumberOf } from './element_types.ts';
import { fillFetch, type RunRequest } from './run_arguments.ts';
import { Tensor } from './tensor.ts';
import { checked, type WasmBindings } from './wasm_module.ts';

export function copyIn(bindings: WasmBindings, inputs: RunRequest['inputs']): void {
  for (const [name, { type, data, dims }] of inputs) {
    checked(bindings.allocateInput(name, onnxNumberOf(type), dims)).set(bytesOf(data));
  }
}

function gather(onnxType: number, sizes: Float64Array, bytes: Uint8Array) {
  const dims: number[] = [];
  for (const size of sizes) dims.push(size);
  return { onnxType, dims, bytes };
}

export function copyOut(bindings: WasmBindings, name: string): Tensor {
  const { onnxType, dims, bytes } = checked(bindings.view(name, gather));
  const type = elementTypeNumbered(onnxType);
  return new Tensor(type, copyElements(type, bytes), dims);
}

export function collectOutputs(
  bindings: WasmBindings,
  names: readonly string[],
  fetches: RunRequest['fetches'],
): Record<string, Tensor> {
  const outputs = names.map((name) => {
    const output = copyOut(bindings, name);
    const target = fetches?.get(name);
    return [name, target ? fillFetch(name, target, output) : output] as const;
  });
  return Object.fromEntries(outputs);
}
