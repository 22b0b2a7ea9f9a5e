// The caller's side of opening a model: gathers its files as plain data, which a message can carry.
import { inNextTask, isPath } from '#host';

import { asOneBlock, sourceOfBlocks, type Blocks } from '../core/byte_source.ts';
import { errorAt } from '../core/errors.ts';
import {
  placeOfData,
  placeOfModel,
  type ExternalData,
  type FileArgument,
  type GivenFile,
  type ModelFiles,
} from '../engine/model_files.ts';
import { fetchOrThrow } from '../host/http.ts';
import type { LoadWatch } from './load_watch.ts';

/** Copying this much takes a few milliseconds, after which the event loop gets a turn. */
const BLOCK_BYTES = 4 * 1024 * 1024;

function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    inNextTask(resolve);
  });
}

/** The sum of a load's downloads. */
class Downloads {
  private readonly watch: LoadWatch;
  private readonly totals: (number | undefined)[] = [];
  private loaded = 0;

  constructor(watch: LoadWatch) {
    this.watch = watch;
  }

  async get(url: string): Promise<Blocks> {
    const index = this.totals.push(undefined) - 1;
    const { body, headers } = await fetchOrThrow(url, this.watch.signal);
    // The length of a compressed answer is not that of the file, and another origin hides which.
    const length = headers.has('Content-Encoding') ? 0 : Number(headers.get('Content-Length'));
    const file = await readStream(body, this.watch, (size, added) => {
      this.totals[index] = size <= length ? length : undefined;
      this.report(added);
    });
    if (this.totals[index] !== file.size) {
      this.totals[index] = file.size;
      this.report(0);
    }
    return file;
  }

  private report(added: number): void {
    this.loaded += added;
    const total = this.totals.reduce<number>((sum, size) => sum + (size ?? NaN), 0);
    this.watch.report({
      stage: 'download',
      loaded: this.loaded,
      total: Number.isNaN(total) ? undefined : total,
    });
  }
}

async function readStream(
  stream: ReadableStream<Uint8Array> | null,
  watch: LoadWatch,
  onChunk?: (size: number, added: number) => void,
): Promise<Blocks> {
  const file: Blocks = { size: 0, blockSize: BLOCK_BYTES, blocks: [] };
  const reader = stream?.getReader();
  for (let chunk; (chunk = (await reader?.read())?.value);) {
    for (let done = 0; done < chunk.length;) {
      const start = file.size % BLOCK_BYTES;
      if (start === 0 && file.blocks.push(new Uint8Array(BLOCK_BYTES)) > 1) await nextTask();
      const part = chunk.subarray(done, done + BLOCK_BYTES - start);
      file.blocks.at(-1)?.set(part, start);
      done += part.length;
      file.size += part.length;
    }
    onChunk?.(file.size, chunk.length);
    if (watch.isCancelled()) {
      await reader?.cancel();
      throw new Error('the load has ended');
    }
  }
  return file;
}

async function copyOf(bytes: Uint8Array): Promise<Blocks> {
  const source = sourceOfBlocks(asOneBlock(bytes));
  const blocks = [];
  for (let offset = 0; offset < source.size; offset += BLOCK_BYTES) {
    if (offset > 0) await nextTask();
    const block = new Uint8Array(Math.min(BLOCK_BYTES, source.size - offset));
    source.read(offset, block);
    blocks.push(block);
  }
  return { size: source.size, blockSize: BLOCK_BYTES, blocks };
}

/** `isForWorker` copies the caller's own bytes, which a message would take from it. */
export async function fetchFiles(
  { model, externalData }: { model: FileArgument; externalData: ExternalData[] },
  isForWorker: boolean,
  watch: LoadWatch,
): Promise<ModelFiles> {
  const downloads = new Downloads(watch);
  const contentOf = (file: FileArgument) => {
    if (typeof file === 'string') return isPath(file) ? file : downloads.get(file);
    // The engine cannot wait in the middle of a load, and a Blob can only be read by waiting.
    if ('stream' in file) return readStream(file.stream(), watch);
    return isForWorker ? copyOf(file) : asOneBlock(file);
  };
  const gather = async (file: FileArgument, place: string): Promise<GivenFile> => {
    try {
      return { content: await contentOf(file), place };
    } catch (error) {
      throw errorAt(place, error instanceof RangeError ? 'out_of_memory' : 'io', error);
    }
  };
  const [given, ...external] = await Promise.all([
    gather(model, placeOfModel(model)),
    ...externalData.map(async ({ locations, file }) => ({
      ...(await gather(file, placeOfData(locations[0], file))),
      locations,
    })),
  ]);
  return { model: given, external };
}
