import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { afterAll } from 'vitest';

/** A new folder outside the checkout, removed after the calling file's tests. */
export function scratchFolder(): string {
  const folder = mkdtempSync(path.join(tmpdir(), 'twinfer-web-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}
