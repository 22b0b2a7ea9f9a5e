// What web/embind/quantizer.cc gives JavaScript.
import type { Outcome } from '../engine/module.ts';
import type { WasmBindings, WasmFiles } from '../wasm/wasm_module.ts';
import type { MemoryPlan, ModelOutline, QuantizationReport } from './types.ts';

/** What is undefined keeps the engine's default. */
export interface QuantizeSettings {
  /** These three are places in CHOICES. */
  mode: number | undefined;
  schema: number | undefined;
  calibration: number | undefined;
  blockSize: number | undefined;
  minSnrDb: number | undefined;
  widen: boolean | undefined;
  allowPoor: boolean | undefined;
  floatOperators: string[];
  floatNodes: string[];
}

export interface QuantizerModule {
  createJob(): Outcome<WasmQuantizerJob>;
}

export interface WasmQuantizerJob extends Pick<WasmBindings, 'allocateInput'> {
  load(files: WasmFiles): Outcome;
  /** Takes the inputs that have been allocated since the last sample. */
  addSample(): Outcome;
  addProfile(text: string): Outcome;
  profile(): Outcome<{ text: string }>;
  /** `onProgress` must not throw. `bytes` is a view of wasm memory. */
  quantize(
    settings: QuantizeSettings,
    onProgress: (stage: string, done: number, total: number) => void,
  ): Outcome<{ bytes: Uint8Array; report: QuantizationReport }>;
  outline(files: WasmFiles): Outcome<ModelOutline>;
  /** Of a run on the inputs that have been allocated. */
  planMemory(files: WasmFiles): Outcome<MemoryPlan>;
}
