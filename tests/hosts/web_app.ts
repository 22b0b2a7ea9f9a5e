// The app in app/, as its developer sets it up, and what it must do however it is served.
import { mkdirSync } from 'node:fs';

import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { launchChromium } from '../../harness/chromium.ts';
import { ISOLATION_HEADERS } from '../../harness/headers.ts';
import type { Server } from '../../harness/server.ts';
import { AppFolder } from './app_folder.ts';
import type { Outcome, Task } from './app/inference.ts';
import type { Place } from './app/page.ts';
import { PRODUCT } from './product.ts';
import { watchPage } from './watched_page.ts';

export const PLACES: Place[] = ['page', 'worker', 'service worker'];

export function inferExpression(place: Place, task: Task = {}): string {
  return `inferIn(${JSON.stringify(place)}, ${JSON.stringify(task)})`;
}

export function inferIn(page: Page, place: Place, task?: Task): Promise<Outcome | string> {
  return page.evaluate(inferExpression(place, task));
}

/** It has twinfer's tarball installed, scripts in src/, and the model and its input in public/. */
export class WebApp extends AppFolder {
  browser!: Browser;

  constructor() {
    super();
    beforeAll(async () => {
      mkdirSync(this.path('public'));
      this.write('public/product.onnx', PRODUCT.model);
      this.write('public/input.json', JSON.stringify(PRODUCT.input));
      await this.copyScripts(new URL('./app/', import.meta.url));
      await this.installTarball();
      this.browser = await launchChromium();
    });
    afterAll(() => this.browser.close());
  }

  /** Defines the tests of one way to serve the app, with and without cross-origin isolation. */
  testEverywhere(start: (headers: Record<string, string>) => Promise<Server>): void {
    describe.for([
      ['isolated', true],
      ['not isolated', false],
    ] as const)('%s', ([, isolated]) => {
      let server: Server;
      beforeAll(async () => {
        server = await start(isolated ? ISOLATION_HEADERS : {});
        return () => server.close();
      });

      test.for(PLACES)('in a %s', async (place) => {
        const { page, strayRequests, complaints } = await watchPage(this.browser, server.origin);
        // A service worker cannot start workers.
        const threads = isolated && place !== 'service worker' ? 2 : 1;
        const outcome = await inferIn(page, place);
        expect(complaints).toEqual([]);
        expect(outcome).toEqual({ y: PRODUCT.y, threads, worker: place === 'page' });
        // One worker holds the engine, whether twinfer's or the app's, and each other thread has one.
        await expect
          .poll(() => page.workers().length)
          .toBe(place === 'service worker' ? 0 : threads);
        expect(strayRequests).toEqual([]);
      });
    });
  }
}
