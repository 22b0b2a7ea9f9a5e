import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { launchChromium, loadScript, serveTab } from '../../harness/chromium.ts';
import { ISOLATION_HEADERS } from '../../harness/headers.ts';
import type * as Script from './script.ts';
import type { Host } from './script_host.ts';

const ONNXRUNTIME = new URL('../../node_modules/onnxruntime-web/dist', import.meta.url);

/** `files` are the models that its pages may load. */
export async function openChromium(files: string[]): Promise<Host> {
  const browser = await launchChromium();
  const server = await serveTab({
    script: new URL('./script.ts', import.meta.url),
    folders: {
      '/onnxruntime': fileURLToPath(ONNXRUNTIME),
      ...Object.fromEntries(files.map((file, index) => [`/models/${index}`, path.dirname(file)])),
    },
    // Threads need an isolated page. Its clock also ticks every 5 µs, and any other's every 100.
    headers: ISOLATION_HEADERS,
  });
  return {
    title: `Chromium ${parseInt(browser.version())}`,
    // The second is "onnxruntime-web/wasm", the smallest of its builds.
    libraries: { twinfer: '/dist/browser.js', onnxruntime: '/onnxruntime/ort.wasm.bundle.min.mjs' },
    locate: (file) => `/models/${files.indexOf(file)}/${encodeURIComponent(path.basename(file))}`,
    async openScriptHost() {
      const tab = await loadScript<typeof Script>(browser, server);
      tab.page.on('console', (message) => console.error(message.text()));
      return tab;
    },
    async close() {
      await browser.close();
      await server.close();
    },
  };
}
