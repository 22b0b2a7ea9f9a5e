// Copies tensors into and out of wasm memory, once each. No view of that memory leaves this file.
import { checked } from '../engine/module.ts';
import type { NamedBytes } from '../engine/named_bytes.ts';
import type { WasmBindings } from './wasm_module.ts';

export function copyIn(bindings: Pick<WasmBindings, 'allocateInput'>, inputs: NamedBytes[]): void {
  for (const { name, onnxType, dims, bytes } of inputs) {
    checked(bindings.allocateInput(name, onnxType, dims, bytes.length)).set(bytes);
  }
}

function gather(onnxType: number, sizes: Float64Array, bytes: Uint8Array) {
  const dims: number[] = [];
  for (const size of sizes) dims.push(size);
  return { onnxType, dims, bytes };
}

export function copyOut(bindings: WasmBindings, name: string): NamedBytes {
  const { onnxType, dims, bytes } = checked(bindings.view(name, gather));
  return { name, onnxType, dims, bytes: bytes.slice() };
}
