// Makes the npm package in dist/ from src/ and the wasm modules that CMake has linked.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

import { build, type BuildOptions, type Plugin } from 'esbuild';

import { buildModel } from '../harness/onnx_builder.ts';
import { sharedVariant } from './shared_variant.ts';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const PLAIN = 'build/wasm/web/simd128/twinfer';
const MODULES = {
  twinfer: PLAIN,
  'twinfer-relaxed': 'build/wasm/web/relaxed-simd/twinfer',
  'twinfer-lite': 'build/wasm/web/lite/twinfer',
  'twinfer-lite-fused': 'build/wasm/web/lite-fused/twinfer',
  'twinfer-lite-unfused': 'build/wasm/web/lite-unfused/twinfer',
};
const QUANTIZER = 'build/wasm/web/quantizer/twinfer';

const COMMON_JS: BuildOptions = {
  format: 'cjs',
  platform: 'node',
  define: { 'import.meta.url': 'moduleUrl' },
  banner: {
    js: '"use strict";const moduleUrl=require("node:url").pathToFileURL(__filename).href;',
  },
};

/** A script that any tool can parse. A worker is told every URL that it needs. */
const CLASSIC: BuildOptions = { format: 'iife', define: { 'import.meta.url': '""' } };

/** For src/wasm/known_answer.ts. */
const PRODUCT_MODEL = buildModel({
  inputs: [
    { name: 'x', shape: ['', ''] },
    { name: 'w', shape: ['', ''] },
  ],
  outputs: [{ name: 'y' }],
  nodes: [{ op: 'MatMul', inputs: ['x', 'w'], outputs: ['y'] }],
});

const GLUE_EDITS = {
  // The glue would look for its own module, and bundlers would follow it. The package never lets it.
  'import.meta.url': '""',
  // webpack 5.114's minifier turns this into `pop()(pop())`, which swaps the two.
  'var ptr=destructors.pop();var del=destructors.pop();': 'var[del,ptr]=destructors.splice(-2);',
};

const EDITED_GLUE: Plugin = {
  name: 'edited glue',
  setup(bundler) {
    bundler.onLoad({ filter: /twinfer\.mjs$/ }, ({ path }) => {
      let contents = readFileSync(path, 'utf8');
      for (const [from, to] of Object.entries(GLUE_EDITS)) {
        if (!contents.includes(from)) throw new Error(`${path} no longer has "${from}"`);
        contents = contents.replaceAll(from, to);
      }
      return { contents };
    });
  },
};

function hostedBy(host: 'browser' | 'node', entry: string, module = PLAIN): BuildOptions {
  return {
    entryPoints: [`web/src/${entry}.ts`],
    platform: host,
    minify: host === 'browser',
    alias: { '#glue': `./${module}.mjs`, '#host': `./web/src/host/${host}.ts` },
    plugins: [EDITED_GLUE],
  };
}

/** It imports the main entry rather than holding a copy, so that the two share `env` and engines. */
function gpuEntryOver(main: string): BuildOptions {
  const external: Plugin = {
    name: 'external main entry',
    setup(bundler) {
      bundler.onResolve({ filter: /index\.ts$/ }, () => ({ path: `./${main}`, external: true }));
    },
  };
  return { entryPoints: ['web/src/gpu_entry.ts'], plugins: [external] };
}

async function bundleScripts() {
  const bundles: Record<string, BuildOptions> = {
    'browser.js': hostedBy('browser', 'index'),
    'node.js': hostedBy('node', 'index'),
    'node.cjs': { ...hostedBy('node', 'index'), ...COMMON_JS },
    'worker.js': { ...hostedBy('browser', 'worker'), ...CLASSIC },
    'node-worker.cjs': { ...hostedBy('node', 'worker'), ...COMMON_JS },
    'browser-gpu.js': gpuEntryOver('browser.js'),
    'node-gpu.js': gpuEntryOver('node.js'),
    'node-gpu.cjs': { ...gpuEntryOver('node.cjs'), format: 'cjs' },
    'experimental.js': hostedBy('browser', 'experimental'),
    'node-experimental.js': hostedBy('node', 'experimental'),
    'node-experimental.cjs': { ...hostedBy('node', 'experimental'), ...COMMON_JS },
    'quantizer-worker.js': { ...hostedBy('browser', 'quantizer/worker', QUANTIZER), ...CLASSIC },
    'node-quantizer-worker.cjs': {
      ...hostedBy('node', 'quantizer/worker', QUANTIZER),
      ...COMMON_JS,
    },
  };
  for (const [name, options] of Object.entries(bundles)) {
    await build({
      bundle: true,
      format: 'esm',
      target: 'es2022',
      outfile: `dist/${name}`,
      ...options,
      define: { ...options.define, PRODUCT_MODEL: JSON.stringify([...PRODUCT_MODEL]) },
    });
  }
}

function writeModules() {
  for (const [name, linked] of Object.entries(MODULES)) {
    if (!readFileSync(`${linked}.mjs`).equals(readFileSync(`${PLAIN}.mjs`))) {
      throw new Error(
        `${PLAIN}.mjs and ${linked}.mjs differ, so one glue cannot serve both modules`,
      );
    }
    const module = readFileSync(`${linked}.wasm`);
    writeFileSync(`dist/${name}.wasm`, module);
    writeFileSync(`dist/${name}-threads.wasm`, sharedVariant(module));
  }
  cpSync(`${QUANTIZER}.wasm`, 'dist/twinfer-quantizer.wasm');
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

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
writeModules();
await bundleScripts();
writeDeclarations();
