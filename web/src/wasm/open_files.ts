// The engine's side of opening a model and its external data. It says which of them cannot be read.
import { openPath } from '#host';

import { sourceOfBlocks, type ByteSource } from '../core/byte_source.ts';
import { errorAt, messageOf } from '../core/errors.ts';
import type { Progress } from '../core/reports.ts';
import { placeOfData, type GivenFile, type ModelFiles } from '../engine/model_files.ts';
import type { Call } from '../worker/link.ts';
import type { WasmFile, WasmFiles } from './wasm_module.ts';

const MOST_REPORTS = 100;

function orProblem<Result>(place: string, call: () => Result): Result | string {
  try {
    return call();
  } catch (error) {
    return `${place}: ${messageOf(error)}`;
  }
}

/** The open files of one load, and how much of them the engine has read. */
class Reading {
  private readonly call: Call;
  private readonly sources: ByteSource[] = [];
  private total = 0;
  private loaded = 0;
  private reported = 0;

  constructor(call: Call) {
    this.call = call;
  }

  open({ content, place }: GivenFile): ByteSource {
    try {
      return this.add(typeof content === 'string' ? openPath(content) : sourceOfBlocks(content));
    } catch (error) {
      throw errorAt(place, 'io', error);
    }
  }

  add(source: ByteSource): ByteSource {
    this.sources.push(source);
    this.total += source.size;
    return source;
  }

  wasmFile(source: ByteSource, place: string): WasmFile {
    const read: WasmFile['read'] = (offset, into) =>
      orProblem(place, () => {
        const { length } = into;
        source.read(offset, into);
        this.advance(length);
        return this.call.isCancelled?.() ? 'the load was cancelled' : undefined;
      });
    const { openBeside } = source;
    if (!openBeside) return { size: source.size, read };
    const open = (location: string) => {
      const where = placeOfData(location);
      return orProblem(where, () => this.wasmFile(this.add(openBeside(location)), where));
    };
    return { size: source.size, read, openBeside: open };
  }

  reportEnd(): void {
    this.report(this.total);
  }

  close(): void {
    for (const source of this.sources) source.close?.();
  }

  /** Some bytes are read twice, so only the end reaches the total. */
  private advance(count: number): void {
    this.loaded += count;
    const isDue = this.loaded - this.reported >= this.total / MOST_REPORTS;
    if (isDue && this.loaded < this.total) this.report(this.loaded);
  }

  private report(loaded: number): void {
    this.reported = loaded;
    const progress: Progress = { stage: 'load', loaded, total: this.total };
    this.call.report?.(progress as never);
  }
}

/** Opens the files, and closes them when `use` has returned. It reports its progress to `call`. */
export function withFiles<Result>(
  files: ModelFiles,
  call: Call,
  use: (files: WasmFiles) => Result,
): Result {
  const reading = new Reading(call);
  try {
    const model = reading.open(files.model);
    const data = files.external.map((file) => {
      const source = reading.open(file);
      return file.locations.map((location) => ({
        ...reading.wasmFile(source, file.place),
        location,
      }));
    });
    const result = use({
      model: reading.wasmFile(model, files.model.place),
      // The engine takes the first that fits, so no file's second name hides another's first.
      external: [...data.flatMap((names) => names.slice(0, 1)), ...data.flat()],
    });
    reading.reportEnd();
    return result;
  } finally {
    reading.close();
  }
}
