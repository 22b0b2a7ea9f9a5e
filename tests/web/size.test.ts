import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';

import { expect, test } from 'vitest';

const BUDGET_BYTES = 380_000;
const DIST = new URL('../../dist/', import.meta.url);

function gzippedSize(file: string): number {
  return gzipSync(readFileSync(new URL(file, DIST))).length;
}

// browser.test.ts checks that a page asks for one module, these two scripts, and no more.
test.each(
  ['', '-fused', '-unfused'].flatMap((kernels) =>
    ['', '-threads'].map((threads) => `twinfer-lite${kernels}${threads}.wasm`),
  ),
)('a page that loads %s downloads at most 380 KB gzipped', (module) => {
  const sizes = ['browser.js', 'worker.js', module].map(gzippedSize);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(BUDGET_BYTES);
});
