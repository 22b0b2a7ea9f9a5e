// Starts a compiled module, over a memory of its own.

/** What Emscripten writes beside a module. */
export type Glue<Exports> = (hooks: {
  wasmMemory: WebAssembly.Memory;
  instantiateWasm(
    imports: WebAssembly.Imports,
    receive: (instance: WebAssembly.Instance) => void,
  ): void;
}) => Promise<Exports>;

export interface WasmInstance<Exports> {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  instance: WebAssembly.Instance;
  exports: Exports;
}

// In pages of 64 KB, as ../CMakeLists.txt links the modules: 2 MB and 4 GB.
const FIRST_PAGES = 32;
const MOST_PAGES = 65_536;
const LEAST_MAXIMUM = 4096;

/** The custom section that ../shared_variant.ts writes: an address, and the bytes that go there. */
export const STATIC_DATA = 'twinfer.data';

/** A shared memory cannot move, so its maximum is reserved at once, and iOS refuses a large one. */
function createMemory(shared: boolean, maximum = MOST_PAGES): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: FIRST_PAGES, maximum, shared });
  } catch (error) {
    if (maximum <= LEAST_MAXIMUM) throw error;
    return createMemory(shared, maximum / 2);
  }
}

export function instantiate<Exports>(
  glue: Glue<Exports>,
  module: WebAssembly.Module,
): Promise<WasmInstance<Exports>> {
  // The glue's hook cannot report a failure, so that goes around it.
  return new Promise((resolve, reject) => {
    const [data] = WebAssembly.Module.customSections(module, STATIC_DATA);
    const memory = createMemory(data !== undefined);
    if (data) {
      const address = new DataView(data).getUint32(0, true);
      new Uint8Array(memory.buffer).set(new Uint8Array(data, 4), address);
    }
    let instance: WebAssembly.Instance;
    glue({
      wasmMemory: memory,
      instantiateWasm(imports, receive) {
        WebAssembly.instantiate(module, imports)
          .then((made) => {
            receive((instance = made));
          })
          .catch(reject);
      },
    }).then((exports) => {
      resolve({ module, memory, instance, exports });
    }, reject);
  });
}
