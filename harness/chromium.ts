import { fileURLToPath } from 'node:url';

import { build } from 'esbuild';
import { chromium, type Browser, type Page } from 'playwright-core';

import { findProgram } from './programs.ts';
import { serve, type Documents, type Server } from './server.ts';

const DIST = fileURLToPath(new URL('../dist', import.meta.url));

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
  documents?: Documents;
  /** The page's import map. */
  imports?: Record<string, string>;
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
  return (
    process.env.TWINFER_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome')
  );
}

export function launchChromium(): Promise<Browser> {
  const executablePath = findChromium();
  if (executablePath === undefined) {
    throw new Error('Chromium is not on PATH; install it, or name it in TWINFER_CHROMIUM');
  }
  return chromium.launch({ executablePath, args: OFFLINE_FLAGS });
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

/** Serves an empty /index.html, and the script as /script.js. */
export async function serveTab(options: TabOptions): Promise<Server> {
  const { imports } = options;
  const map = imports ? `<script type="importmap">${JSON.stringify({ imports })}</script>` : '';
  const documents = {
    ...options.documents,
    '/index.html': `<!doctype html><link rel="icon" href="data:,">${map}`,
    '/script.js': await bundle(options.script),
  };
  return serve({ '/dist': DIST, ...options.folders }, documents, options.headers);
}

/** Loads a served script in a new page, which shares no cache with any other. */
export async function loadScript<Script>(browser: Browser, server: Server): Promise<Tab<Script>> {
  const page = await browser.newPage();
  await page.goto(`${server.origin}/index.html`);
  // As text, because Vitest would rewrite an import() in a function.
  const script = await page.evaluateHandle<Record<string, Callable>>("import('/script.js')");
  const call = (name: string, ...args: unknown[]) =>
    script.evaluate((exports, call) => exports[call.name]?.(...(call.args as never[])), {
      name,
      args,
    });
  const close = () => page.close();
  return { page, version: browser.version(), call: call as Tab<Script>['call'], close };
}

/** Starts a loopback server and a headless Chromium, and loads the script in a page. */
export async function openTab<Script>(options: TabOptions): Promise<Tab<Script>> {
  const browser = await launchChromium();
  const server = await serveTab(options);
  const close = async () => {
    await browser.close();
    await server.close();
  };
  try {
    return { ...(await loadScript<Script>(browser, server)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
