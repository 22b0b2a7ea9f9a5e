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
const MEDIA = 'build/wasm/web/media/twinfer';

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

/** For a `<script>` or `importScripts`, where only a stack trace tells a script its own URL. */
const GLOBAL: BuildOptions = {
  format: 'iife',
  globalName: 'ort',
  define: { 'import.meta.url': 'twinferScriptUrl' },
  banner: {
    js: String.raw`var twinferScriptUrl=self.document?.currentScript?.src??/\w+:\/\/\S+?(?=:\d+:\d+)/.exec(new Error().stack)?.[0];`,
  },
};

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
    alias: {
      '#addon': `./web/src/addon/${host === 'node' ? 'open' : 'no'}_addon.ts`,
      '#glue': `./${module}.mjs`,
      '#host': `./web/src/host/${host}.ts`,
    },
    plugins: [EDITED_GLUE],
  };
}

async function bundleScripts() {
  const bundles: Record<string, BuildOptions> = {
    'browser.js': hostedBy('browser', 'index'),
    'node.js': hostedBy('node', 'index'),
    'node.cjs': { ...hostedBy('node', 'index'), ...COMMON_JS },
    'worker.js': { ...hostedBy('browser', 'worker'), ...CLASSIC },
    'node-worker.cjs': { ...hostedBy('node', 'worker'), ...COMMON_JS },
    'ort.min.js': { ...hostedBy('browser', 'index'), ...GLOBAL },
    'experimental.js': hostedBy('browser', 'experimental', MEDIA),
    'node-experimental.js': hostedBy('node', 'experimental', MEDIA),
    'node-experimental.cjs': { ...hostedBy('node', 'experimental', MEDIA), ...COMMON_JS },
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
  cpSync(`${MEDIA}.wasm`, 'dist/twinfer-media.wasm');
}

/** Programs import onnxruntime's binaries for `env.wasm.wasmPaths`, which has no effect here. */
function writeStandIns() {
  writeFileSync('dist/unused.wasm', '\0asm\x01\0\0\0');
  writeFileSync('dist/unused.mjs', 'export default undefined;\n');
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
writeStandIns();
await bundleScripts();
writeDeclarations();
