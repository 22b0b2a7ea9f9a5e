// How a page or worker gets at files, threads and the event loop. node.ts has the same exports.
import type { ByteSource } from '../core/byte_source.ts';
import { fetchOrThrow } from './http.ts';
import type { ModuleChoice } from './module_choice.ts';
import type { Port, WorkerPort } from './port.ts';

/** Whether this is a page's main thread, which must never be held up and may not sleep. */
export function isPage(): boolean {
  return typeof document !== 'undefined';
}

/** One, unless threads can share memory here. A service worker can start none. */
export function usableCores(): number {
  return mayShareMemory() ? navigator.hardwareConcurrency : 1;
}

export function mayShareMemory(): boolean {
  return globalThis.crossOriginIsolated && typeof Worker !== 'undefined';
}

/** Every name is a URL. */
export const isPath: (name: string) => boolean = () => false;

export function openPath(path: string): ByteSource {
  throw new Error(`a browser cannot open ${path}`);
}

/** Those without the rare operators, which are less to download. */
export const hasLiteModules = (): boolean => true;

/** Bundlers find a file by the form `new URL(name, import.meta.url)`. Some make it a bare path. */
function absolute(file: URL): string {
  // Not every host that loads this build has a page.
  return new URL(String(file), (globalThis as { location?: Location }).location?.href).href;
}

export function engineModule({ kernels, isLite, hasThreads }: ModuleChoice): string {
  const whole = kernels === 'plain' ? 'whole' : 'relaxed';
  const [alone, shared] = (
    {
      plain: [
        new URL('./twinfer-lite.wasm', import.meta.url),
        new URL('./twinfer-lite-threads.wasm', import.meta.url),
      ],
      fused: [
        new URL('./twinfer-lite-fused.wasm', import.meta.url),
        new URL('./twinfer-lite-fused-threads.wasm', import.meta.url),
      ],
      unfused: [
        new URL('./twinfer-lite-unfused.wasm', import.meta.url),
        new URL('./twinfer-lite-unfused-threads.wasm', import.meta.url),
      ],
      whole: [
        new URL('./twinfer.wasm', import.meta.url),
        new URL('./twinfer-threads.wasm', import.meta.url),
      ],
      relaxed: [
        new URL('./twinfer-relaxed.wasm', import.meta.url),
        new URL('./twinfer-relaxed-threads.wasm', import.meta.url),
      ],
    } as const
  )[isLite ? kernels : whole];
  return absolute(hasThreads ? shared : alone);
}

export function quantizerModule(): string {
  return absolute(new URL('./twinfer-quantizer.wasm', import.meta.url));
}

export async function compileWasm(url: string): Promise<WebAssembly.Module> {
  const response = await fetchOrThrow(url);
  // Streaming refuses any other type, and some servers do not know this one.
  return response.headers.get('Content-Type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/**
 * Kept apart from `new Worker`, so that bundlers copy the script as they do the wasm. If they took
 * it for a worker they would build it anew, each in its own way, and only for production.
 */
export function workerScript(): string {
  return absolute(new URL('./worker.js', import.meta.url));
}

export function quantizerScript(): string {
  return absolute(new URL('./quantizer-worker.js', import.meta.url));
}

function portOf(target: Pick<Worker, 'postMessage' | 'onmessage'>): Port {
  return {
    post(message, transfer) {
      target.postMessage(message, transfer);
    },
    listen(receive) {
      target.onmessage = ({ data }) => {
        if (data !== HOLDS_LOCK) receive(data as never);
      };
    },
  };
}

/** A worker's script must be of the page's origin, but it may import one from a CDN. */
function ofThisOrigin(script: string): string {
  if (new URL(script).origin === location.origin) return script;
  const source = `import ${JSON.stringify(script)}`;
  return URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
}

/** Only a secure context has them. */
function webLocks(): LockManager | undefined {
  return (navigator as Partial<Navigator>).locks;
}

/**
 * No event tells that a worker has ended. So it holds a lock of its own name, and says so once it
 * does. Its parent then asks for that lock, and gets it when the worker is gone.
 */
const HOLDS_LOCK = 'holds lock';

export function startWorker(script: string): WorkerPort {
  const name = `twinfer ${Math.random().toString(36).slice(2)}`;
  const worker = new Worker(ofThisOrigin(script), { type: 'module', name });
  return {
    ...portOf(worker),
    onFailure(fail) {
      worker.onerror = worker.onmessageerror = (event: Event) => {
        fail((event as Partial<ErrorEvent>).message ?? `${script} did not load, or is not allowed`);
      };
      worker.addEventListener('message', ({ data }) => {
        if (data !== HOLDS_LOCK) return;
        void webLocks()?.request(name, () => {
          fail('it has ended');
        });
      });
    },
    keepAlive() {},
    async terminate() {
      worker.terminate();
    },
  };
}

export function parentPort(): Port {
  const holdForLife = () => {
    postMessage(HOLDS_LOCK);
    return new Promise(() => undefined);
  };
  // An opaque origin is refused.
  webLocks()
    ?.request(self.name, holdForLife)
    .catch(() => undefined);
  return portOf(self as unknown as Worker);
}

/** A message, because nested timers wait 4 ms, and those of a hidden tab a second or more. */
export function inNextTask(task: () => void): void {
  if (typeof MessageChannel === 'undefined') {
    setTimeout(task);
    return;
  }
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => {
    port1.close();
    task();
  };
  port2.postMessage(undefined);
}

/** A timer that nothing waits for. */
export function later(task: () => void, milliseconds: number): void {
  setTimeout(task, milliseconds);
}

/** Whether an alias has put this package in place of onnxruntime-node. */
export const replacesNativeRuntime: () => boolean = () => false;
