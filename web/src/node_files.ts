// Opens a model by its path, and its external data beside it.
import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import type { ModelSource } from './model_source.ts';

function sizeOfFile(file: string): number {
  const status = statSync(file);
  if (!status.isFile()) throw new Error('it is not a regular file');
  return status.size;
}

function readFully(descriptor: number, offset: number, into: Uint8Array): void {
  for (let done = 0; done < into.length;) {
    const count = readSync(descriptor, into.subarray(done), { position: offset + done });
    if (count === 0) throw new Error('the file has shrunk');
    done += count;
  }
}

function isWithin(folder: string, file: string): boolean {
  const way = path.relative(folder, file);
  return way.split(path.sep)[0] !== '..' && !path.isAbsolute(way);
}

/** The model chooses `location`, so it may reach no further than it can natively. */
function findBeside(model: string, location: string): string {
  const folder = realpathSync(path.dirname(model));
  const named = path.join(folder, location);
  if (path.isAbsolute(location) || !isWithin(folder, named)) {
    throw new Error("it is outside the model's folder");
  }
  if (!existsSync(named)) throw new Error("it is missing from the model's folder");
  const file = realpathSync(named);
  // A download cache links both the model and its data into one other folder.
  if (isWithin(folder, file) || isWithin(path.dirname(realpathSync(model)), file)) return file;
  throw new Error("it is a link to outside the model's folder");
}

/** Open only while it is read, since a model may have a file for each of thousands of tensors. */
function dataFile(file: string): ModelSource {
  return {
    size: sizeOfFile(file),
    read(offset, into) {
      const descriptor = openSync(file, 'r');
      try {
        readFully(descriptor, offset, into);
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

export function openPath(place: string): ModelSource {
  const file = /^file:/i.test(place) ? fileURLToPath(place) : place;
  const size = sizeOfFile(file);
  const descriptor = openSync(file, 'r');
  return {
    size,
    read(offset, into) {
      readFully(descriptor, offset, into);
    },
    close() {
      closeSync(descriptor);
    },
    openBeside: (location) => dataFile(findBeside(file, location)),
  };
}
