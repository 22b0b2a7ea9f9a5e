// onnxruntime's list of execution providers.

export function listSupportedBackends(): { name: string; bundled: boolean }[] {
  return ['cpu', 'wasm'].map((name) => ({ name, bundled: true }));
}

/** onnxruntime's packages call this to offer their engines. twinfer passes over all but its own. */
export const registerBackend: (name: string, backend: unknown, priority: number) => void = () =>
  undefined;
