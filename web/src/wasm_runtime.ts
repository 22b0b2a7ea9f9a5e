// Chooses a wasm module and starts it, once, with a queue for each backend.
import createModule from '#glue';
import { compileWasm } from '#host';

import { errorAt } from './errors.ts';
import { relaxedSimdFuses } from './fusion_probe.ts';
import type { QueueCounters } from './reports.ts';
import { RunQueue } from './run_queue.ts';
import { checked, type WasmModule, type WasmRuntime } from './wasm_module.ts';

const started = new Map<string, Promise<WasmRuntime>>();
const queues = new Map<string, RunQueue>();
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

export async function openQueue(reproducible: boolean, backend: string): Promise<RunQueue> {
  const fused = !reproducible && (fuses ??= await relaxedSimdFuses());
  // Bundlers find the files by this very form of expression.
  const file = fused
    ? new URL('./twinfer-relaxed.wasm', import.meta.url)
    : new URL('./twinfer.wasm', import.meta.url);
  const starting = started.get(file.href) ?? start(file);
  started.set(file.href, starting);
  const runtime = await starting;
  const key = `${backend} ${file.href}`;
  const queue = queues.get(key) ?? new RunQueue(checked(runtime.openQueue(backend)));
  queues.set(key, queue);
  return queue;
}

/** The sum over all queues. */
export function countRuns(): QueueCounters {
  const sum = { sessions: 0, outstanding: 0, refused: 0, succeeded: 0, failed: 0, cancelled: 0 };
  for (const { wasm } of queues.values()) {
    const counters = wasm.counters();
    for (const key of Object.keys(sum) as (keyof QueueCounters)[]) sum[key] += counters[key];
  }
  return sum;
}
