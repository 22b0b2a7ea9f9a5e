// What native/node/addon.cc gives JavaScript.
import type { UnsupportedNode } from '../core/reports.ts';
import type { ModelFiles } from '../engine/model_files.ts';
import {
  checked,
  type ModuleBindings,
  type ModuleSession,
  type Outcome,
  type Transfer,
} from '../engine/module.ts';
import type { SessionSettings } from '../engine/settings.ts';

/** It works on another thread. `onProgress` gives true to cancel it. */
export type WithFiles<Result> = (
  files: ModelFiles,
  settings: SessionSettings,
  onProgress: (loaded: number, total: number) => boolean,
) => Promise<Outcome<Result>>;

export interface AddonModule {
  load: WithFiles<AddonSession>;
  check: WithFiles<UnsupportedNode[]>;
}

export interface AddonSession extends ModuleSession<AddonBindings> {
  /** How many submitted runs of this backend may be under way at once. */
  setMostActive(count: number): Outcome;
}

export interface AddonBindings extends ModuleBindings {
  set(name: string, onnxType: number, dims: readonly number[], bytes: Uint8Array): Outcome;
  get(name: string): Outcome<[onnxType: number, dims: number[], bytes: ArrayBuffer]>;
  /**
   * Queues a run for the engine's threads, and `stop` cancels it. With `isLastUse`, it writes large
   * outputs straight into the buffers that `get` will give.
   */
  submit(
    outputs: readonly string[],
    priority: number,
    isLastUse: boolean,
  ): Outcome<Promise<Outcome<{ milliseconds: number }>>>;
}

export const ADDON_TRANSFER: Transfer<AddonBindings> = {
  copyIn(bindings, inputs) {
    for (const { name, onnxType, dims, bytes } of inputs) {
      checked(bindings.set(name, onnxType, dims, bytes));
    }
  },
  copyOut(bindings, name) {
    const [onnxType, dims, buffer] = checked(bindings.get(name));
    return { name, onnxType, dims, bytes: new Uint8Array(buffer) };
  },
};
