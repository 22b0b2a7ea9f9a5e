import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

let parent: string | undefined;

/** An empty folder that lasts until the process exits. */
export function temporaryFolder(): string {
  if (parent === undefined) {
    const folder = (parent = mkdtempSync(path.join(tmpdir(), 'twinfer-bench-')));
    process.on('exit', () => rmSync(folder, { recursive: true }));
  }
  return mkdtempSync(parent + path.sep);
}
