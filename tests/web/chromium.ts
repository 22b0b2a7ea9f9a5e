import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { build } from 'esbuild';
import { chromium, type Page } from 'playwright-core';

import { serve } from './server.ts';

const DIST = fileURLToPath(new URL('../../dist', import.meta.url));

const PACKAGE_URLS = {
  twinfer: '/dist/browser.js',
  'twinfer/experimental': '/dist/experimental.js',
};

const OFFLINE_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export interface TabOptions {
  /** A TypeScript file to run in the page. Its imports of twinfer load the built package. */
  script: string | URL;
  /** Folders to serve besides /dist, by URL prefix, such as `{ '/models': folder }`. */
  folders?: Record<string, string>;
  /** Contents to serve, by URL path. */
  documents?: Record<string, string | Uint8Array>;
  /** Headers for every response. */
  headers?: Record<string, string>;
}

type Callable = (...args: never[]) => unknown;

/** `Script` is the script's type, as in `typeof import('./page.ts')`. */
export interface Tab<Script> {
  page: Page;
  /** Chromium's. */
  version: string;
  /** Calls a function that the script exports. Arguments and results may hold typed arrays. */
  call<Name extends keyof Script & string>(
    name: Name,
    ...args: Parameters<Extract<Script[Name], Callable>>
  ): Promise<Awaited<ReturnType<Extract<Script[Name], Callable>>>>;
  close: () => Promise<void>;
}

/** The browser that TWINFER_CHROMIUM names, or else one on PATH. */
export function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const candidates = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => path.join(folder, name)),
  );
  return process.env.TWINFER_CHROMIUM ?? candidates.find((file) => existsSync(file));
}

async function bundle(script: string | URL): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [script instanceof URL ? fileURLToPath(script) : script],
    bundle: true,
    format: 'esm',
    alias: PACKAGE_URLS,
    external: Object.values(PACKAGE_URLS),
    write: false,
  });
  return outputFiles.map((file) => file.text).join('');
}

/** Starts a loopback server and a headless Chromium, and loads the script in a page. */
export async function openTab<Script>(options: TabOptions): Promise<Tab<Script>> {
  const executablePath = findChromium();
  if (executablePath === undefined) {
    throw new Error('Chromium is not on PATH; install it, or name it in TWINFER_CHROMIUM');
  }
  const documents = {
    ...options.documents,
    '/index.html': '<!doctype html><link rel="icon" href="data:,">',
    '/script.js': await bundle(options.script),
  };
  const browser = await chromium.launch({ executablePath, args: OFFLINE_FLAGS });
  const server = await serve({ '/dist': DIST, ...options.folders }, documents, options.headers);
  const close = async () => {
    await browser.close();
    await server.close();
  };
  try {
    const page = await browser.newPage();
    await page.goto(`${server.origin}/index.html`);
    // As text, because Vitest would rewrite an import() in a function.
    const script = await page.evaluateHandle<Record<string, Callable>>("import('/script.js')");
    const call = (name: string, ...args: unknown[]) =>
      script.evaluate((exports, call) => exports[call.name]?.(...(call.args as never[])), {
        name,
        args,
      });
    return { page, version: browser.version(), call: call as Tab<Script>['call'], close };
  } catch (error) {
    await close();
    throw error;
  }
}
