// Reads the arguments of InferenceSession.create, in each of onnxruntime's forms.
import type { LoadRequest } from '../client/load_session.ts';
import { bytesOf } from '../core/element_types.ts';
import { errorAt, invalidArgument, kindOf, shown } from '../core/errors.ts';
import type { ExternalData, FileArgument } from '../engine/model_files.ts';
import { DEFAULT_SETTINGS } from '../engine/settings.ts';
import { warnOfOtherProvider } from '../env/warnings.ts';
import { readEngineChoice } from './engine_choice.ts';
import { flagOf, readOptions, readSignal, SESSION_OPTIONS, warnOfUnknown } from './options.ts';

const PROVIDERS = ['cpu', 'wasm', 'reference'];

function fileOf(what: string, file: unknown, range: number[] = []): FileArgument {
  const kind = kindOf(file);
  if (kind === 'String' || kind === 'URL') return String(file);
  if (kind === 'Blob' || kind === 'File') return file as Blob;
  try {
    if (kind === 'Uint8Array') return bytesOf(file as Uint8Array);
    if (kind.endsWith('ArrayBuffer'))
      return new Uint8Array(file as ArrayBuffer, range[0], range[1]);
  } catch (error) {
    throw errorAt(`cannot view ${what}'s bytes`, 'invalid_argument', error);
  }
  throw invalidArgument(
    `${what} must be a URL, a path, a Blob, a buffer or a Uint8Array, not ${kind}`,
  );
}

function externalDataOf(entries: unknown): ExternalData[] {
  if (!Array.isArray(entries)) {
    throw invalidArgument(`externalData must be an array, not ${kindOf(entries)}`);
  }
  return Array.from(entries, (entry: unknown, index): ExternalData => {
    // A bare URL or path is of a file in the model's folder, which the model knows by its name.
    if (typeof entry === 'string') {
      const name = entry.split('?')[0]?.split(/[/\\]/).pop() ?? '';
      return { locations: [entry, name], file: entry };
    }
    const place = `externalData[${String(index)}]`;
    const { path, data } = (entry ?? {}) as Record<string, unknown>;
    if (typeof path !== 'string') {
      throw invalidArgument(`${place} must be a string or { path, data }, with a string for path`);
    }
    return { locations: [path], file: fileOf(`${place}.data`, data) };
  });
}

function countOf(name: string, value: unknown): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
  throw invalidArgument(`${name} must be a whole number, not ${shown(value)}`);
}

function settingsOf(options: Record<string, unknown>, backend: string): LoadRequest['settings'] {
  const { planner = 'offset', seed } = options;
  if (planner !== 'offset' && planner !== 'blob') {
    throw invalidArgument("planner must be 'offset' or 'blob'");
  }
  const given = Object.entries(DEFAULT_SETTINGS).map(([name, fallback]) => {
    const { [name]: value = fallback } = options;
    return [name, (typeof fallback === 'boolean' ? flagOf : countOf)(name, value)];
  });
  return {
    ...(Object.fromEntries(given) as typeof DEFAULT_SETTINGS),
    backend,
    planner,
    seed: seed == null ? undefined : countOf('seed', seed),
  };
}

/** The providers that twinfer has. As in onnxruntime, the others are passed over. */
function providersOf(providers: unknown): string[] {
  if (!Array.isArray(providers)) {
    throw invalidArgument(`executionProviders must be an array, not ${kindOf(providers)}`);
  }
  const names = providers.map((provider: string | { name: string } | null) =>
    typeof provider === 'string' ? provider : (provider?.name ?? ''),
  );
  if (!PROVIDERS.includes(names[0] ?? 'cpu')) warnOfOtherProvider();
  return names.filter((name) => PROVIDERS.includes(name));
}

/** What every call that opens a model takes. */
export function readModelArguments(
  model: unknown,
  { externalData, signal, onProgress }: Record<string, unknown>,
  range: number[] = [],
): Pick<LoadRequest, 'model' | 'externalData' | 'signal' | 'onProgress'> {
  if (onProgress != null && typeof onProgress !== 'function') {
    throw invalidArgument(`onProgress must be a function, not ${kindOf(onProgress)}`);
  }
  return {
    model: fileOf('the model', model, range),
    externalData: externalDataOf(externalData ?? []),
    signal: readSignal(signal),
    onProgress: (onProgress ?? undefined) as LoadRequest['onProgress'],
  };
}

export function readCreateArguments(model: unknown, rest: unknown[]): LoadRequest {
  const hasRange = kindOf(model).endsWith('ArrayBuffer') && typeof rest[0] === 'number';
  const given = readOptions(rest[hasRange ? 2 : 0]);
  warnOfUnknown('session option', given, SESSION_OPTIONS);
  const providers = providersOf(given.executionProviders ?? []);
  return {
    ...readModelArguments(model, given, hasRange ? (rest as number[]) : []),
    settings: settingsOf(given, providers[0] === 'reference' ? 'reference' : 'cpu'),
    enableProfiling: Boolean(given.enableProfiling),
    engineChoice: readEngineChoice(
      given,
      providers.find((name) => name !== 'reference') === 'wasm',
    ),
  };
}
