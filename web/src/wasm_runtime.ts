// Chooses a wasm module and starts it, once.
import createModule from '#glue';
import { compileWasm } from '#host';

import { checked, type WasmModule, type WasmRuntime } from './bindings.ts';
import { errorAt } from './errors.ts';
import { relaxedSimdFuses } from './fusion_probe.ts';

const started = new Map<string, Promise<WasmRuntime>>();
let fuses: boolean | undefined;

function instantiate(compiled: WebAssembly.Module): Promise<WasmModule> {
  // The glue's hook cannot report a failure, so that goes around it.
  return new Promise((resolve, reject) => {
    createModule({
      instantiateWasm(imports, receive) {
        WebAssembly.instantiate(compiled, imports).then(receive).catch(reject);
      },
    }).then(resolve, reject);
  });
}

async function start(file: URL): Promise<WasmRuntime> {
  try {
    return checked((await instantiate(await compileWasm(file))).createRuntime());
  } catch (error) {
    // The next session tries again.
    started.delete(file.href);
    throw errorAt(`cannot start ${file.href}`, startFailureCode(error), error);
  }
}

function startFailureCode(error: unknown) {
  if (error instanceof WebAssembly.CompileError) return 'unsupported';
  return error instanceof RangeError ? 'out_of_memory' : 'io';
}

export async function startRuntime(reproducible: boolean): Promise<WasmRuntime> {
  const fused = !reproducible && (fuses ??= await relaxedSimdFuses());
  // Bundlers find the files by this very form of expression.
  const file = fused
    ? new URL('./twinfer-relaxed.wasm', import.meta.url)
    : new URL('./twinfer.wasm', import.meta.url);
  const runtime = started.get(file.href) ?? start(file);
  started.set(file.href, runtime);
  return runtime;
}
