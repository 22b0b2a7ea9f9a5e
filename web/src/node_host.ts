// How Node gets at files. browser_host.ts has the same exports.
import { closeSync, openSync, readSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';

import { downloadModel } from './download.ts';
import type { ModelSource } from './model_source.ts';

async function openFile(path: string | URL): Promise<ModelSource> {
  const status = await stat(path);
  if (!status.isFile()) throw new Error('it is not a regular file');
  const descriptor = openSync(path, 'r');
  return {
    size: status.size,
    read(offset, into) {
      for (let done = 0; done < into.length;) {
        const count = readSync(descriptor, into.subarray(done), { position: offset + done });
        if (count === 0) throw new Error('the file has shrunk');
        done += count;
      }
    },
    close() {
      closeSync(descriptor);
    },
  };
}

export async function openModel(place: string): Promise<ModelSource> {
  if (/^(https?|data|blob):/i.test(place)) return downloadModel(place);
  return openFile(/^file:/i.test(place) ? new URL(place) : place);
}

export async function compileWasm(file: URL): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(file));
}
