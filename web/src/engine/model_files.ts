// A model's files, as a caller names them and as an engine gets them.
import type { Blocks } from '../core/byte_source.ts';

/** A URL or path, or the file's contents. */
export type FileArgument = string | Uint8Array | Blob;

export interface ExternalData {
  /** The names by which the model may know it, best first. */
  locations: [string, ...string[]];
  file: FileArgument;
}

export interface GivenFile {
  /** Or its path. */
  content: Blocks | string;
  /** How a message about it begins. */
  place: string;
}

export interface ModelFiles {
  model: GivenFile;
  external: (GivenFile & Pick<ExternalData, 'locations'>)[];
}

function shownName(url: string): string {
  return url.startsWith('data:') ? 'the data URL' : `"${url}"`;
}

export function placeOfModel(file: FileArgument): string {
  return `cannot read ${typeof file === 'string' ? shownName(file) : 'the model'}`;
}

export function placeOfData(location: string, file: FileArgument = location): string {
  const origin = typeof file === 'string' && file !== location ? ` from ${shownName(file)}` : '';
  return `cannot read external data file ${JSON.stringify(location)}${origin}`;
}
