// The package as a Node user gets it: packed, and installed outside the checkout.
import { pathToFileURL } from 'node:url';

import { build } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';

import { ROUNDING } from '../web/support/models.ts';
import { modernNode } from '../web/support/modern_node.ts';
import { AppFolder, CHECKOUT } from './app_folder.ts';
import { PRODUCT } from './product.ts';

const IMPORTS = {
  mjs: `import { InferenceSession, Tensor } from 'twinfer';
        import { runTraced } from 'twinfer/experimental';`,
  cjs: `const { InferenceSession, Tensor } = require('twinfer');
        const { runTraced } = require('twinfer/experimental');`,
};

const ROUND_BOTH_WAYS = `
  async function round(reproducible) {
    const session = await InferenceSession.create('rounding.onnx', { reproducible });
    const x = new Tensor('float32', ${JSON.stringify(ROUNDING.x)}, [1, 2]);
    const { outputs } = await runTraced(session, { x });
    return { arithmetic: session.arithmetic, y: outputs.y.data[0] };
  }
  Promise.all([round(false), round(true)]).then((both) => console.log(JSON.stringify(both)));`;

// It releases nothing, so Node ends only if idle workers let it.
const MULTIPLY_ON_THREADS = `
  async function multiply(worker) {
    const session = await InferenceSession.create('product.onnx', { intraOpNumThreads: 2, worker });
    const { x, dims } = ${JSON.stringify(PRODUCT.input)};
    const { y } = await session.run({ x: new Tensor('float32', x, dims) });
    return { y: String(y.data), threads: session.threads, worker: session.worker, engine: session.engine };
  }
  Promise.all([multiply(false), multiply(true)]).then((both) => console.log(JSON.stringify(both)));`;

const multipliedBy = (engine: string) =>
  [false, true].map((worker) => ({ y: PRODUCT.y, threads: 2, worker, engine }));

function appWithScripts(): AppFolder {
  const app = new AppFolder();
  beforeAll(() => {
    app.write('rounding.onnx', ROUNDING.model);
    app.write('product.onnx', PRODUCT.model);
    for (const [extension, imports] of Object.entries(IMPORTS)) {
      app.write(`round.${extension}`, imports + ROUND_BOTH_WAYS);
      app.write(`multiply.${extension}`, imports + MULTIPLY_ON_THREADS);
    }
  });
  return app;
}

/** Parses what a script prints. It may not warn. */
async function resultOf(app: AppFolder, node: string, ...args: string[]) {
  const { stdout, stderr } = await app.execute(node, args);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

describe('from the tarball', () => {
  const app = appWithScripts();
  beforeAll(() => app.installTarball());

  describe.for(['mjs', 'cjs'])('a .%s script', (extension) => {
    test('fuses by default in the addon', async () => {
      const both = await resultOf(app, process.execPath, `round.${extension}`);
      expect(both).toEqual([ROUNDING.fused, ROUNDING.unfused]);
    });

    test('rounds in wasm as its sessions say they do', async () => {
      const args = ['--no-addons', `round.${extension}`];
      const [byDefault, reproducible] = await resultOf(app, process.execPath, ...args);
      expect([ROUNDING.fused, ROUNDING.unfused]).toContainEqual(byDefault);
      expect(reproducible).toEqual(ROUNDING.unfused);
    });

    test('fuses by default in a Node with relaxed SIMD', async () => {
      const both = await resultOf(app, modernNode(), '--no-addons', `round.${extension}`);
      expect(both).toEqual([ROUNDING.fused, ROUNDING.unfused]);
    });

    test.for([
      ["the machine's", process.execPath],
      ['a current', modernNode()],
    ] as const)('runs on two threads in %s Node, and ends', async ([, node]) => {
      const script = `multiply.${extension}`;
      expect(await resultOf(app, node, script)).toEqual(multipliedBy('native'));
      expect(await resultOf(app, node, '--no-addons', script)).toEqual(multipliedBy('wasm'));
    });

    test.for(['cjs', 'esm'] as const)('runs once esbuild has bundled it as %s', async (format) => {
      const outfile = app.path(`out/bundle.${format === 'cjs' ? 'cjs' : 'mjs'}`);
      const entryPoints = [app.path(`multiply.${extension}`)];
      // What esbuild asks of any CommonJS in a module.
      const js = `import { createRequire as requireAt } from 'node:module';
        const [require, __filename] = [requireAt(import.meta.url), process.argv[1]];`;
      const banner = format === 'esm' && extension === 'cjs' ? { js } : {};
      await build({ entryPoints, outfile, bundle: true, platform: 'node', format, banner });
      const node = process.execPath;
      expect(await resultOf(app, node, outfile)).toEqual(multipliedBy('native'));
      expect(await resultOf(app, node, '--no-addons', outfile)).toEqual(multipliedBy('wasm'));
    });
  });

  // Workers inherit Node's flags, and refuse this one.
  test('runs on two threads under --input-type', async () => {
    const args = ['--no-addons', '--input-type=module', '--eval', "import './multiply.mjs'"];
    expect(await resultOf(app, process.execPath, ...args)).toEqual(multipliedBy('wasm'));
  });

  test.runIf(process.arch === 'x64')('relaxed SIMD that does not fuse is passed over', async () => {
    const both = await resultOf(app, modernNode(), '--no-addons', '--no-enable-fma3', 'round.mjs');
    expect(both).toEqual([ROUNDING.unfused, ROUNDING.unfused]);
  });

  test('a start that fails names the file, and can be tried again', async () => {
    app.write(
      'retry.mjs',
      `${IMPORTS.mjs}
      import { readFileSync, writeFileSync } from 'node:fs';
      const file = 'node_modules/twinfer/dist/twinfer.wasm';
      const intact = readFileSync(file);
      const options = { reproducible: true, intraOpNumThreads: 1, executionProviders: ['wasm'] };
      const create = () => InferenceSession.create('rounding.onnx', options);
      writeFileSync(file, intact.subarray(0, 100));
      const failure = await create().catch((error) => error.message);
      writeFileSync(file, intact);
      console.log(JSON.stringify([failure, (await create()).inputNames]));`,
    );
    expect(await resultOf(app, process.execPath, 'retry.mjs')).toEqual([
      expect.stringMatching(/^cannot start .*twinfer\.wasm/),
      ['x'],
    ]);
  });
});

// npm clones the last commit and builds it, from the compiler's cache if the checkout has been built.
describe.runIf(process.env.TWINFER_FULL === '1')('from a git URL', () => {
  const app = appWithScripts();
  const timeout = 3_600_000;

  test('it builds itself, and runs a model', { timeout }, async () => {
    const commit = (await app.execute('git', ['-C', CHECKOUT, 'rev-parse', 'HEAD'])).stdout.trim();
    await app.execute('npm', ['install', `git+${pathToFileURL(CHECKOUT).href}#${commit}`], {
      timeout,
    });
    expect(await resultOf(app, process.execPath, 'multiply.mjs')).toEqual(multipliedBy('native'));
  });
});
