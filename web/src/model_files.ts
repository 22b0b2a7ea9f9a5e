// Opens a model and its external data for the engine, and says which of them cannot be read.
import { openModel } from '#host';

import type { FileArgument, LoadRequest } from './create_arguments.ts';
import { errorAt, messageOf } from './errors.ts';
import { sourceOfBytes, type ModelSource } from './model_source.ts';
import type { WasmFile, WasmFiles } from './wasm_module.ts';

interface OpenFile {
  source: ModelSource;
  /** How a message about it begins. */
  place: string;
}

function shownName(url: string): string {
  return url.startsWith('data:') ? 'the data URL' : `"${url}"`;
}

function placeOfModel(file: FileArgument): string {
  return `cannot read ${typeof file === 'string' ? shownName(file) : 'the model'}`;
}

function placeOfData(location: string, file: FileArgument = location): string {
  const origin = typeof file === 'string' && file !== location ? ` from ${shownName(file)}` : '';
  return `cannot read external data file ${JSON.stringify(location)}${origin}`;
}

async function open(file: FileArgument, place: string): Promise<OpenFile> {
  try {
    if (typeof file === 'string') return { source: await openModel(file), place };
    // The engine cannot wait in the middle of a load, and a Blob can only be read by waiting.
    const bytes = 'arrayBuffer' in file ? new Uint8Array(await file.arrayBuffer()) : file;
    return { source: sourceOfBytes(bytes), place };
  } catch (error) {
    throw errorAt(place, 'io', error);
  }
}

function orProblem<Result>(place: string, call: () => Result): Result | string {
  try {
    return call();
  } catch (error) {
    return `${place}: ${messageOf(error)}`;
  }
}

function wasmFile({ source, place }: OpenFile, location = ''): WasmFile {
  const read: WasmFile['read'] = (offset, into) =>
    orProblem(place, () => {
      source.read(offset, into);
      return undefined;
    });
  return { location, size: source.size, read };
}

function besideOpener({ openBeside }: ModelSource): WasmFiles['openBeside'] {
  if (openBeside === undefined) return undefined;
  return (location) => {
    const place = placeOfData(location);
    return orProblem(place, () => wasmFile({ source: openBeside(location), place }, location));
  };
}

/** Opens all the files at once, and closes them when `use` has ended. */
export async function withFiles<Result>(
  { model, externalData }: LoadRequest,
  use: (files: WasmFiles) => Promise<Result>,
): Promise<Result> {
  const opening = open(model, placeOfModel(model));
  const openingData = externalData.map(async ({ locations, file }) => ({
    ...(await open(file, placeOfData(locations[0], file))),
    locations,
  }));
  const attempts = await Promise.allSettled([opening, ...openingData]);
  try {
    const opened = await opening;
    const data = await Promise.all(openingData);
    // The engine takes the first that fits, so no file's second name hides another's first.
    const external = [
      ...data.map((file) => wasmFile(file, file.locations[0])),
      ...data.flatMap((file) => file.locations.slice(1).map((name) => wasmFile(file, name))),
    ];
    return await use({
      model: wasmFile(opened),
      external,
      openBeside: besideOpener(opened.source),
    });
  } finally {
    for (const attempt of attempts) {
      if (attempt.status === 'fulfilled') attempt.value.source.close?.();
    }
  }
}
