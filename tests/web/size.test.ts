import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

import { expect, test } from 'vitest';

const BUDGET_BYTES = 380_000;

function gzippedSize(file: string): number {
  return gzipSync(readFileSync(new URL(`../../dist/${file}`, import.meta.url))).length;
}

// browser.test.ts checks that a page asks for these two files and no more.
test.each(['twinfer.wasm', 'twinfer-relaxed.wasm'])(
  'a page that loads %s downloads at most 380 KB gzipped',
  (module) => {
    expect(gzippedSize('browser.js') + gzippedSize(module)).toBeLessThanOrEqual(BUDGET_BYTES);
  },
);
