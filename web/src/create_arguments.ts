// Reads the arguments of InferenceSession.create, in each of onnxruntime's forms.
import { bytesOf } from './element_types.ts';
import { errorAt, invalidArgument, kindOf } from './errors.ts';

export interface LoadRequest {
  /** A URL or path, or the file's bytes. */
  model: string | Uint8Array;
  reproducible: boolean;
  backend: string;
}

const BACKENDS_BY_PROVIDER = new Map([
  ['cpu', 'cpu'],
  ['wasm', 'cpu'],
  ['reference', 'reference'],
]);

function modelOf(model: unknown, range: (number | undefined)[]): string | Uint8Array {
  const kind = kindOf(model);
  if (kind === 'String' || kind === 'URL') return String(model);
  try {
    if (kind === 'Uint8Array') return bytesOf(model as Uint8Array);
    if (kind.endsWith('ArrayBuffer'))
      return new Uint8Array(model as ArrayBuffer, range[0], range[1]);
  } catch (error) {
    throw errorAt("cannot view the model's bytes", 'invalid_argument', error);
  }
  throw invalidArgument(`the model must be a URL, a path, a buffer or a Uint8Array, not ${kind}`);
}

/** The first provider that twinfer has. As in onnxruntime, the others are passed over. */
function backendOf(providers: unknown): string {
  if (!Array.isArray(providers)) {
    throw invalidArgument(`executionProviders must be an array, not ${kindOf(providers)}`);
  }
  const backends = providers.map((provider: string | { name: string } | null) =>
    BACKENDS_BY_PROVIDER.get(typeof provider === 'string' ? provider : (provider?.name ?? '')),
  );
  return backends.find((backend) => backend !== undefined) ?? 'cpu';
}

export function readCreateArguments(model: unknown, rest: unknown[]): LoadRequest {
  const hasRange = kindOf(model).endsWith('ArrayBuffer') && typeof rest[0] === 'number';
  const options = rest[hasRange ? 2 : 0] ?? {};
  if (kindOf(options) !== 'Object') {
    throw invalidArgument(`the options must be an object, not ${kindOf(options)}`);
  }
  const { reproducible = false, executionProviders } = options as Record<string, unknown>;
  if (typeof reproducible !== 'boolean') {
    throw invalidArgument(`reproducible must be true or false, not ${kindOf(reproducible)}`);
  }
  return {
    model: modelOf(model, hasRange ? (rest as number[]) : []),
    reproducible,
    backend: backendOf(executionProviders ?? []),
  };
}
