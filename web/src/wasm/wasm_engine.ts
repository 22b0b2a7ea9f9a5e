// The engine in WebAssembly: one instance of the module, on the caller's thread or in a worker.
import glue from '#glue';

import { withCode } from '../core/errors.ts';
import type {
  Declined,
  Engine,
  EngineLoad,
  EngineStatus,
  SessionDescription,
} from '../engine/engine.ts';
import { checked } from '../engine/module.ts';
import { ModuleEngine } from '../engine/module_engine.ts';
import type { Call } from '../worker/link.ts';
import { checkKnownAnswer } from './known_answer.ts';
import { withFiles } from './open_files.ts';
import { Helpers } from './threads.ts';
import { copyIn, copyOut } from './transfer.ts';
import { instantiate } from './wasm_instance.ts';
import type { WasmBindings, WasmRuntime, WasmSession } from './wasm_module.ts';

export class WasmEngine extends ModuleEngine<WasmBindings, WasmSession> implements Engine {
  private runtime!: WasmRuntime;
  private memory!: WebAssembly.Memory;
  private helpers: Helpers | undefined;

  constructor() {
    super({ copyIn, copyOut });
  }

  /** Comes first, and may be tried again. A module with shared memory has a script for helpers. */
  async start({
    module,
    script,
    reproducible,
  }: {
    module: WebAssembly.Module;
    script: string | undefined;
    reproducible: boolean;
  }) {
    const wasm = await instantiate(glue, module);
    this.runtime = checked(wasm.exports.createRuntime());
    this.memory = wasm.memory;
    this.helpers = script === undefined ? undefined : new Helpers(wasm, script);
    checkKnownAnswer(this.runtime, reproducible);
  }

  async startThreads(count: number): Promise<number> {
    return 1 + ((await this.helpers?.growTo(count - 1)) ?? 0);
  }

  async stopThreads(): Promise<void> {
    await this.helpers?.stop();
  }

  status(): EngineStatus {
    return { counters: this.counters(), memoryBytes: this.memory.buffer.byteLength };
  }

  check({ files, settings, isLite }: Pick<EngineLoad, 'files' | 'settings' | 'isLite'>) {
    try {
      const nodes = withFiles(files, {}, (opened) => checked(this.runtime.check(opened, settings)));
      if (!isLite || nodes.length === 0) return nodes;
    } catch (error) {
      if (!isLite || withCode(error).code !== 'unsupported') throw error;
    }
    return { files, needs: 'whole module' } as const;
  }

  load(
    { id, files, settings, mayDecline, isLite }: EngineLoad,
    call: Call,
  ): SessionDescription | Declined {
    let wasm;
    try {
      wasm = withFiles(files, call, (opened) => checked(this.runtime.load(opened, settings)));
    } catch (error) {
      if (isLite && withCode(error).code === 'unsupported') return { files, needs: 'whole module' };
      throw error;
    }
    const description = this.add(id, wasm, settings.backend);
    return mayDecline && this.sessionOf(id).kind !== 'large'
      ? { files, needs: 'caller' }
      : description;
  }
}
