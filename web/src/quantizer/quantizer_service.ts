// The worker's side of one job. Nothing is freed, since the worker ends with the job.
import glue from '#glue';

import type { ModelFiles } from '../engine/model_files.ts';
import { checked } from '../engine/module.ts';
import type { NamedBytes } from '../engine/named_bytes.ts';
import { withFiles } from '../wasm/open_files.ts';
import { copyIn } from '../wasm/transfer.ts';
import { instantiate, type Glue } from '../wasm/wasm_instance.ts';
import type { Call } from '../worker/link.ts';
import type { MemoryPlan, ModelOutline, QuantizedModel, QuantizeProgress } from './types.ts';
import type { QuantizerModule, QuantizeSettings, WasmQuantizerJob } from './wasm_module.ts';

export class QuantizerService {
  private wasm!: WasmQuantizerJob;

  async start(module: WebAssembly.Module): Promise<void> {
    // web/build.ts gives this worker its own module's glue.
    const { exports } = await instantiate(glue as unknown as Glue<QuantizerModule>, module);
    this.wasm = checked(exports.createJob());
  }

  load(files: ModelFiles, call: Call): void {
    withFiles(files, call, (opened) => checked(this.wasm.load(opened)));
  }

  addSample(inputs: NamedBytes[]): void {
    copyIn(this.wasm, inputs);
    checked(this.wasm.addSample());
  }

  addProfile(text: string): void {
    checked(this.wasm.addProfile(text));
  }

  profile(): string {
    return checked(this.wasm.profile()).text;
  }

  quantize(settings: QuantizeSettings, call: Call): QuantizedModel {
    const { bytes, report } = checked(
      this.wasm.quantize(settings, (stage, loaded, total) => {
        call.report?.({ stage, loaded, total } satisfies QuantizeProgress as never);
      }),
    );
    return { model: bytes.slice(), report };
  }

  outline(files: ModelFiles, call: Call): ModelOutline {
    return withFiles(files, call, (opened) => checked(this.wasm.outline(opened)));
  }

  planMemory(
    { files, inputs }: { files: ModelFiles; inputs: NamedBytes[] },
    call: Call,
  ): MemoryPlan {
    copyIn(this.wasm, inputs);
    return withFiles(files, call, (opened) => checked(this.wasm.planMemory(opened)));
  }
}
