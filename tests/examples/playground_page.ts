// What a visitor does in the playground.
import type { Page } from 'playwright-core';
import { expect } from 'vitest';

import type { Workspace } from '../native/cli/cli.ts';

export async function settled(page: Page): Promise<void> {
  await page.waitForSelector('main:not([hidden])');
  const working = page.locator('[aria-busy=true], progress, #status .note');
  await expect.poll(() => working.count(), { timeout: 60_000 }).toBe(0);
}

export function texts(page: Page, selector: string): Promise<string[]> {
  return page.locator(selector).allTextContents();
}

export function figure(page: Page, panel: string, label: string): Promise<string> {
  return page.locator(`#${panel} dt:text-is("${label}") + dd`).innerText();
}

export async function drop(page: Page, files: Record<string, Uint8Array>): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (entries) => {
      const transfer = new DataTransfer();
      for (const [name, bytes] of entries)
        transfer.items.add(new File([new Uint8Array(bytes)], name));
      return transfer;
    },
    Object.entries(files).map(([name, bytes]) => [name, [...bytes]] as const),
  );
  await page.dispatchEvent('body', 'drop', { dataTransfer });
  await settled(page);
}

export async function download(page: Page, panel: string, cli: Workspace): Promise<void> {
  for (const button of await page.locator(`#${panel} .download`).all()) {
    const [file] = await Promise.all([page.waitForEvent('download'), button.click()]);
    await file.saveAs(cli.path(file.suggestedFilename()));
  }
}
