// A model inside a wasm module: the only holder of its handles, and of views of its memory.
import { openModel } from '#host';

import {
  checked,
  type ReadBytes,
  type SessionDescription,
  type WasmRuntime,
  type WasmSession,
} from './bindings.ts';
import type { LoadRequest } from './create_arguments.ts';
import { bytesOf, copyElements } from './element_types.ts';
import { errorAt, invalidArgument, messageOf } from './errors.ts';
import { sourceOfBytes, type ModelSource } from './model_source.ts';
import { Tensor } from './tensor.ts';
import type { TracedRun } from './trace.ts';
import { startRuntime } from './wasm_runtime.ts';

// Frees the weights of a session that was dropped without release().
const unreleased = new FinalizationRegistry<WasmSession>((session) => {
  session.delete();
});

function placeOf(model: string | Uint8Array): string {
  if (typeof model !== 'string') return 'cannot read the model';
  return `cannot read ${model.startsWith('data:') ? 'the data URL' : `"${model}"`}`;
}

async function openSource(model: string | Uint8Array): Promise<ModelSource> {
  try {
    return typeof model === 'string' ? await openModel(model) : sourceOfBytes(model);
  } catch (error) {
    throw errorAt(placeOf(model), 'io', error);
  }
}

export class EngineSession {
  readonly description: SessionDescription;
  private readonly runtime: WasmRuntime;
  private session: WasmSession | undefined;

  private constructor(runtime: WasmRuntime, session: WasmSession) {
    unreleased.register(this, session, session);
    this.runtime = runtime;
    this.session = session;
    this.description = checked(session.describe());
  }

  static async load({ model, reproducible, backend }: LoadRequest): Promise<EngineSession> {
    // The module compiles while the model downloads. If it fails, the await below says so.
    const starting = startRuntime(reproducible);
    starting.catch(() => undefined);
    const source = await openSource(model);
    const read: ReadBytes = (offset, into) => {
      try {
        source.read(offset, into);
        return undefined;
      } catch (error) {
        return `${placeOf(model)}: ${messageOf(error)}`;
      }
    };
    try {
      const runtime = await starting;
      const session = checked(runtime.load(source.size, read, reproducible, backend));
      return new EngineSession(runtime, session);
    } finally {
      source.close?.();
    }
  }

  /** Copies each input into wasm memory once, and each output out of it once. */
  run(inputs: Map<string, Tensor>, outputNames: string[], traced: boolean): TracedRun {
    const { runtime, session } = this;
    if (session === undefined) throw invalidArgument('the session is released');
    const bindings = checked(session.createBindings());
    try {
      for (const [name, { type, data, dims }] of inputs) {
        checked(bindings.allocateInput(runtime, name, type, dims)).set(bytesOf(data));
      }
      const steps = checked(
        traced ? session.runTraced(bindings, outputNames) : session.run(bindings, outputNames),
      );
      const outputs = outputNames.map((name) => {
        const { type, dims, bytes } = checked(bindings.viewOutput(name));
        return [name, new Tensor(type, copyElements(type, bytes), dims)] as const;
      });
      return { outputs: Object.fromEntries(outputs), steps: steps ?? [] };
    } finally {
      bindings.delete();
    }
  }

  release(): void {
    if (this.session === undefined) return;
    unreleased.unregister(this.session);
    this.session.delete();
    this.session = undefined;
  }
}
