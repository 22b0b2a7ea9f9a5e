// Starts an engine: compiles the right module while the worker boots, and settles for less where
// a worker or the module with threads cannot start.
import { liteModules, workerScript } from '#host';

import { errorAt, messageOf } from '../core/errors.ts';
import type { Engine } from '../engine/engine.ts';
import { warnOnce } from '../env/warnings.ts';
import type { Kernels } from '../host/lite_modules.ts';
import { codeOfFailure, compile, forgetCompiled } from '../wasm/compiled_modules.ts';
import { relaxedSimdFuses } from '../wasm/fusion_probe.ts';
import { WasmEngine } from '../wasm/wasm_engine.ts';
import { localLink, WorkerLink, type Link } from '../worker/link.ts';

/** Sessions of one kind share an engine. */
export interface EngineKind {
  precompiled: WebAssembly.Module | undefined;
  kernels: Kernels;
  /** It lacks the rare operators. */
  isLite: boolean;
  hasThreads: boolean;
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

/** Bundlers find the files by this very form of expression. */
function fileOf({ kernels, isLite, hasThreads }: EngineKind): URL {
  if (isLite && liteModules) return liteModules()[kernels][hasThreads ? 1 : 0];
  const isRelaxed = kernels !== 'plain';
  if (hasThreads) {
    return isRelaxed
      ? new URL('./twinfer-relaxed-threads.wasm', import.meta.url)
      : new URL('./twinfer-threads.wasm', import.meta.url);
  }
  return isRelaxed
    ? new URL('./twinfer-relaxed.wasm', import.meta.url)
    : new URL('./twinfer.wasm', import.meta.url);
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
  let name = 'env.wasmModule';
  try {
    const module = precompiled ?? (await compile(new URL((name = fileOf(kind).href))));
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
  const connecting = connect(kind.inWorker);
  try {
    return await startOn(connecting, kind);
  } catch (error) {
    void connecting.then((link) => link.close());
    throw error;
  }
}
