// Starts an engine: compiles the right module while the worker boots, and settles for less where
// a worker or the module with threads cannot start.
import { createAddonEngine } from '#addon';
import { engineModule, workerScript } from '#host';

import { errorAt, messageOf } from '../core/errors.ts';
import type { Engine } from '../engine/engine.ts';
import { warnOnce } from '../env/warnings.ts';
import type { ModuleChoice } from '../host/module_choice.ts';
import { codeOfFailure, compile, forgetCompiled } from '../wasm/compiled_modules.ts';
import { relaxedSimdFuses } from '../wasm/fusion_probe.ts';
import { WasmEngine } from '../wasm/wasm_engine.ts';
import { localLink, WorkerLink, type Link } from '../worker/link.ts';

/** Sessions of one kind share an engine. */
export interface EngineKind extends ModuleChoice {
  isNative: boolean;
  precompiled: WebAssembly.Module | undefined;
  inWorker: boolean;
}

export interface StartedEngine {
  link: Link<Engine>;
  hasThreads: boolean;
}

let fuses: boolean | undefined;

export function canFuse(): boolean {
  try {
    return (fuses ??= relaxedSimdFuses());
  } catch {
    // Wasm is forbidden or missing. Compiling the module will say so.
    return false;
  }
}

async function connect(inWorker: boolean): Promise<Link<WasmEngine>> {
  try {
    if (inWorker) return await WorkerLink.open(workerScript());
  } catch (error) {
    warnOnce(`models will run on this thread, for want of a worker: ${messageOf(error)}`);
  }
  return localLink(new WasmEngine());
}

async function startOn(
  connecting: Promise<Link<WasmEngine>>,
  kind: EngineKind,
): Promise<StartedEngine> {
  const { precompiled, hasThreads } = kind;
  let name = precompiled ? 'env.wasmModule' : 'the engine';
  try {
    const module = precompiled ?? (await compile((name = engineModule(kind))));
    const link = await connecting;
    await link.call('start', {
      module,
      script: hasThreads ? workerScript() : undefined,
      reproducible: kind.kernels === 'unfused',
    });
    return { link, hasThreads };
  } catch (error) {
    forgetCompiled(name);
    if (!hasThreads) throw errorAt(`cannot start ${name}`, codeOfFailure(error), error);
    return startOn(connecting, { ...kind, hasThreads: false });
  }
}

export async function startEngine(kind: EngineKind): Promise<StartedEngine> {
  if (kind.isNative) return { link: localLink(createAddonEngine()), hasThreads: true };
  const connecting = connect(kind.inWorker);
  try {
    return await startOn(connecting, kind);
  } catch (error) {
    void connecting.then((link) => link.close());
    throw error;
  }
}
