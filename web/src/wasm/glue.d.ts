// The JavaScript that Emscripten writes beside the wasm modules.
import type { Glue } from './wasm_instance.ts';
import type { WasmModule } from './wasm_module.ts';

declare const glue: Glue<WasmModule>;
export default glue;
