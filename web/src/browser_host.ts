// How a page or worker gets at files and the event loop. node_host.ts has the same exports.
import { fetchOrThrow } from './download.ts';

export { downloadModel as openModel } from './download.ts';

export async function compileWasm(file: URL): Promise<WebAssembly.Module> {
  const response = await fetchOrThrow(file);
  // Streaming refuses any other type, and some servers do not know this one.
  return response.headers.get('Content-Type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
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
