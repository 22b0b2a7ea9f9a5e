// What web/embind/inference.cc gives JavaScript.
import type { ByteSource } from '../core/byte_source.ts';
import type { UnsupportedNode } from '../core/reports.ts';
import type { ModuleBindings, ModuleSession, Outcome } from '../engine/module.ts';
import type { SessionSettings } from '../engine/settings.ts';

/** A view of wasm memory, valid until the next call into the module. */
type WasmBytes = Uint8Array;

/** No exception may unwind through wasm, so its functions give a message in place of throwing. */
export type WasmFile = ByteSource<string>;

export interface WasmFiles {
  model: WasmFile;
  external: (WasmFile & { location: string })[];
}

export interface WasmModule {
  createRuntime(): Outcome<WasmRuntime>;
  // These are from targets/platform/wasm/wasm_threads.h.
  _twinfer_add_helper(callerMaySleep: boolean): number;
  _twinfer_help: (helper: number) => never;
  _twinfer_lose_helper: () => void;
}

export interface WasmRuntime {
  load(files: WasmFiles, settings: SessionSettings): Outcome<WasmSession>;
  check(files: WasmFiles, settings: SessionSettings): Outcome<UnsupportedNode[]>;
}

export type WasmSession = ModuleSession<WasmBindings>;

export interface WasmBindings extends ModuleBindings {
  /** Binds a new tensor, for the caller to fill. */
  allocateInput(
    name: string,
    onnxType: number,
    dims: readonly number[],
    bytes: number,
  ): Outcome<WasmBytes>;
  /** Gives what `gather` does, which must copy `dims` and not throw. */
  view<View>(
    name: string,
    gather: (onnxType: number, dims: Float64Array, bytes: WasmBytes) => View,
  ): Outcome<View>;
}
