// The worker's side of one job. Nothing is freed, since the worker ends with the job.
import glue from '#glue';

import type { Call } from '../channel.ts';
import { withFiles, type ModelFiles } from '../model_files.ts';
import { copyIn, type NamedBytes } from '../transfer.ts';
import { instantiate, type Glue } from '../wasm_instance.ts';
import { checked } from '../wasm_module.ts';
import type { MemoryPlan, ModelOutline, QuantizedModel, QuantizeProgress } from './types.ts';
import type { QuantizerModule, QuantizeSettings, WasmWorkshop } from './wasm_module.ts';

export class Workshop {
  private wasm!: WasmWorkshop;

  async start(module: WebAssembly.Module): Promise<void> {
    // ../../build.ts gives this worker its own module's glue.
    const { exports } = await instantiate(glue as unknown as Glue<QuantizerModule>, module);
    this.wasm = checked(exports.createWorkshop());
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
