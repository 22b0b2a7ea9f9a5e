import type { Browser, Page } from 'playwright-core';
import { onTestFinished } from 'vitest';

import { startDeadEndProxy } from './dead_end_proxy.ts';

export interface WatchedPage {
  page: Page;
  /** What the page and its workers asked of any server but the app's. None of it was sent. */
  strayRequests: string[];
  /** Uncaught errors, and the console's errors and warnings. */
  complaints: string[];
}

/** Opens a page in a context of its own, until the test ends. It can reach only these origins. */
export async function watchPage(
  browser: Browser,
  url: string,
  otherOrigins: string[] = [],
): Promise<WatchedPage> {
  const proxy = await startDeadEndProxy();
  const reachable = [url, ...otherOrigins].map((each) => new URL(each).host);
  // The first rule sends even the rest of loopback to the proxy.
  const bypass = ['<-loopback>', ...reachable].join();
  const context = await browser.newContext({ proxy: { server: proxy.server, bypass } });
  onTestFinished(async () => {
    await context.close();
    await proxy.close();
  });

  const complaints: string[] = [];
  context.on('weberror', (event) => complaints.push(String(event.error())));
  context.on('console', (message) => {
    if (['error', 'warning'].includes(message.type())) complaints.push(message.text());
  });
  const page = await context.newPage();
  await page.goto(url);
  return { page, strayRequests: proxy.requests, complaints };
}
