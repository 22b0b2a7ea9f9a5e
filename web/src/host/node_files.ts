// Opens a model by its path, and its external data beside it.
import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readSync,
  realpathSync,
  statSync,
  type Stats,
} from 'node:fs';
import { access, constants, stat } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import type { ByteSource } from '../core/byte_source.ts';
import { errorAt } from '../core/errors.ts';

/** A file system's clock ticks at least this often. A write within one tick may leave no trace. */
const LONGEST_TICK_MILLISECONDS = 20;

function changed(): Error {
  return new Error('it changed while it was being read');
}

function regular(status: Stats): Stats {
  if (status.isDirectory()) throw new Error('it is a directory');
  if (!status.isFile()) throw new Error('it is not a regular file');
  return status;
}

function pathOf(place: string): string {
  return /^file:/i.test(place) ? fileURLToPath(place) : place;
}

/** Turns each `file:` URL into a path, and fails as `openPath` would, for the addon to open them. */
export async function checkPaths(files: { content: unknown; place: string }[]): Promise<void> {
  for (const file of files) {
    if (typeof file.content !== 'string') continue;
    try {
      const found = pathOf(file.content);
      regular(await stat(found));
      await access(found, constants.R_OK);
      file.content = found;
    } catch (error) {
      throw errorAt(file.place, 'io', error);
    }
  }
}

/** Which version of the file this is. */
function versionOf(file: string): Stats {
  const status = regular(statSync(file));
  // Date.now() is rounded down.
  const age = Date.now() + 1 - status.mtimeMs;
  if (age >= 0 && age < LONGEST_TICK_MILLISECONDS) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, LONGEST_TICK_MILLISECONDS - age);
  }
  return status;
}

/** Reads that version, or else throws. */
function readFully(descriptor: number, version: Stats, offset: number, into: Uint8Array): void {
  for (let done = 0; done < into.length;) {
    const count = readSync(descriptor, into.subarray(done), { position: offset + done });
    if (count === 0) throw changed();
    done += count;
  }
  // A copy may put the time of the last write back, but not the time of the last change. That one
  // also moves when another file takes this one's name, which leaves these bytes as they are.
  const { ino, size, mtimeMs, ctimeMs, nlink } = fstatSync(descriptor);
  const isSame = ino === version.ino && size === version.size && mtimeMs === version.mtimeMs;
  if (!isSame || (ctimeMs !== version.ctimeMs && nlink === version.nlink)) throw changed();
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

/**
 * Open only while it is read, since a model may have a file for each of thousands of tensors.
 * `versions` has those that this load has opened before.
 */
function dataFile(file: string, loadStart: number, versions: Map<string, Stats>): ByteSource {
  const version = versions.get(file) ?? versionOf(file);
  versions.set(file, version);
  // A time ahead of the clock is another machine's, and says nothing.
  if (version.ctimeMs > loadStart + 1 && version.ctimeMs < Date.now() + 1) throw changed();
  return {
    size: version.size,
    read(offset, into) {
      const descriptor = openSync(file, 'r');
      try {
        readFully(descriptor, version, offset, into);
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

export function openPath(place: string): ByteSource {
  const file = pathOf(place);
  const start = Date.now();
  const dataVersions = new Map<string, Stats>();
  const version = versionOf(file);
  const descriptor = openSync(file, 'r');
  return {
    size: version.size,
    read(offset, into) {
      readFully(descriptor, version, offset, into);
    },
    close() {
      closeSync(descriptor);
    },
    openBeside: (location) => dataFile(findBeside(file, location), start, dataVersions),
  };
}
