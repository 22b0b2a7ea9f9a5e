// How a page or worker gets at files. node_host.ts has the same exports.
import { fetchOrThrow } from './download.ts';

export { downloadModel as openModel } from './download.ts';

export async function compileWasm(file: URL): Promise<WebAssembly.Module> {
  const response = await fetchOrThrow(file);
  // Streaming refuses any other type, and some servers do not know this one.
  return response.headers.get('Content-Type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}
