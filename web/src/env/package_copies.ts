// Aliases install several copies of the package, and each entry is bundled apart.

interface SharedState {
  warned: Set<string>;
  /** Whether an entry such as "onnxruntime-web/webgpu" has been imported. */
  hasGpuEntry: boolean;
}

const KEY = Symbol.for('twinfer.warnings');

export function acrossCopies(): SharedState {
  const registry = globalThis as { [KEY]?: SharedState };
  return (registry[KEY] ??= { warned: new Set(), hasGpuEntry: false });
}
