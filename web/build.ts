// Makes the npm package in dist/ from src/ and the wasm modules that CMake has linked.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

import { build, type BuildOptions } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const PLAIN = 'build/wasm/web/simd128/twinfer';
const RELAXED = 'build/wasm/web/relaxed-simd/twinfer';

const COMMON_JS: BuildOptions = {
  format: 'cjs',
  platform: 'node',
  define: { 'import.meta.url': 'moduleUrl' },
  banner: {
    js: '"use strict";const moduleUrl=require("node:url").pathToFileURL(__filename).href;',
  },
};

function hostedBy(host: 'browser' | 'node'): BuildOptions {
  return {
    entryPoints: ['web/src/index.ts'],
    platform: host,
    alias: { '#glue': `./${PLAIN}.mjs`, '#host': `./web/src/${host}_host.ts` },
  };
}

async function bundleScripts() {
  const experimental = { entryPoints: ['web/src/experimental.ts'] };
  const bundles: Record<string, BuildOptions> = {
    'browser.js': { ...hostedBy('browser'), minify: true },
    'node.js': hostedBy('node'),
    'node.cjs': { ...hostedBy('node'), ...COMMON_JS },
    'experimental.js': experimental,
    'experimental.cjs': { ...experimental, format: 'cjs' },
  };
  for (const [name, options] of Object.entries(bundles)) {
    await build({
      bundle: true,
      format: 'esm',
      target: 'es2022',
      outfile: `dist/${name}`,
      ...options,
    });
  }
}

function writeDeclarations() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--project', 'web/tsconfig.declarations.json'], {
    stdio: 'inherit',
  });
  // TypeScript takes a declaration's module format from the nearest package.json.
  cpSync('dist/types/esm', 'dist/types/cjs', { recursive: true });
  writeFileSync('dist/types/cjs/package.json', JSON.stringify({ type: 'commonjs' }));
}

if (!readFileSync(`${PLAIN}.mjs`).equals(readFileSync(`${RELAXED}.mjs`))) {
  throw new Error(`${PLAIN}.mjs and ${RELAXED}.mjs differ, so one glue cannot serve both modules`);
}
rmSync('dist', { recursive: true, force: true });
cpSync(`${PLAIN}.wasm`, 'dist/twinfer.wasm');
cpSync(`${RELAXED}.wasm`, 'dist/twinfer-relaxed.wasm');
await bundleScripts();
writeDeclarations();
