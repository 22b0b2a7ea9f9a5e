// An engine's helper threads: see targets/platform/wasm/wasm_threads.h.
import { inNextTask, isPage } from '#host';

import { WorkerLink } from '../worker/link.ts';
import type { WasmInstance } from './wasm_instance.ts';
import type { WasmModule } from './wasm_module.ts';

export interface HelpRequest {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  /** The exports `twinfer_help` and `twinfer_lose_helper`, whose names the linker has shortened. */
  entry: string;
  onTrap: string;
  helper: number;
}

/** Makes this worker a helper, for the rest of its life. */
export async function help({ module, memory, entry, onTrap, helper }: HelpRequest): Promise<void> {
  const refuse = () => {
    throw new Error('a helper thread has called JavaScript');
  };
  const imports: WebAssembly.Imports = {};
  for (const { module: group, name, kind } of WebAssembly.Module.imports(module)) {
    (imports[group] ??= {})[name] = kind === 'memory' ? memory : refuse;
  }
  const { exports } = await WebAssembly.instantiate(module, imports);
  // After the reply, since this never returns.
  inNextTask(() => {
    try {
      (exports[entry] as WasmModule['_twinfer_help'])(helper);
    } catch {
      (exports[onTrap] as WasmModule['_twinfer_lose_helper'])();
    }
  });
}

type HelperLink = WorkerLink<{ help: typeof help }>;

/** Runs never wait for a helper that is not up, so one that is slow or fails costs only speed. */
export class Helpers {
  private readonly wasm: WasmInstance<WasmModule>;
  private readonly script: string;
  private readonly starts: Promise<HelperLink | undefined>[] = [];

  constructor(wasm: WasmInstance<WasmModule>, script: string) {
    this.wasm = wasm;
    this.script = script;
  }

  /** Resolves to how many of that number are up. */
  async growTo(count: number): Promise<number> {
    while (this.starts.length < count) this.starts.push(this.start());
    return (await Promise.all(this.starts.slice(0, count))).filter(Boolean).length;
  }

  async stop(): Promise<void> {
    await Promise.all(this.starts.map(async (start) => (await start)?.close()));
  }

  private async start(): Promise<HelperLink | undefined> {
    const { module, memory, instance, exports } = this.wasm;
    const [entry, onTrap] = [exports._twinfer_help, exports._twinfer_lose_helper].map((wanted) =>
      Object.keys(instance.exports).find((name) => instance.exports[name] === wanted),
    );
    let link: HelperLink | undefined;
    try {
      link = await WorkerLink.open(this.script);
      const helper = exports._twinfer_add_helper(!isPage());
      if (helper === 0) throw new RangeError('no memory for a stack');
      await link.call('help', { module, memory, entry, onTrap, helper });
      return link;
    } catch {
      await link?.close();
      return undefined;
    }
  }
}
