// The JavaScript that Emscripten writes beside the wasm modules.
import type { WasmModule } from './bindings.ts';

export default function createModule(hooks: {
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): void;
}): Promise<WasmModule>;
