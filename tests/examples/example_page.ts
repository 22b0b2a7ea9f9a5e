// Serves an example as its command does, and opens it in Chromium.
import { fileURLToPath } from 'node:url';

import type { Browser, Page } from 'playwright-core';
import { createServer, type ViteDevServer } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

import { launchChromium } from '../../harness/chromium.ts';
import { scratchFolder } from '../web/support/scratch_folder.ts';

/** Gives a function that opens a page. An uncaught error or another host then fails the test. */
export function serveExample(name: string): () => Promise<Page> {
  const cacheDir = scratchFolder();
  let server: ViteDevServer;
  let browser: Browser;
  beforeAll(async () => {
    const root = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
    server = await createServer({ root, cacheDir, server: { host: '127.0.0.1', port: 0 } });
    await server.listen();
    browser = await launchChromium();
  });
  afterAll(async () => {
    await browser?.close();
    await server?.close();
  });

  return async () => {
    const home = server.resolvedUrls!.local[0]!;
    const page = await browser.newPage();
    const faults: string[] = [];
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on('request', (request) => {
      if (new URL(request.url()).origin !== new URL(home).origin) faults.push(request.url());
    });
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(home);
    return page;
  };
}
