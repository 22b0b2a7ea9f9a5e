// The entries that stand for onnxruntime's, and the warnings.
import { cpSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

import type * as Ort from 'onnxruntime-web';
import * as main from 'twinfer';
import { afterEach, describe, expect, test, vi } from 'vitest';

import { freshPackage } from './support/fresh_package.ts';
import { FEEDS, SUM, SUM_AND_PRODUCT } from './support/models.ts';
import { runScript } from './support/node_script.ts';
import { scratchFolder } from './support/scratch_folder.ts';

test('every entry is the same library, by import and by require', async () => {
  const { stdout, stderr } = await runScript(`
    import { createRequire } from 'node:module';
    const entries = ['twinfer', 'twinfer/wasm', 'twinfer/webgpu', 'twinfer/webgl', 'twinfer/all'];
    const imported = await Promise.all(entries.map((entry) => import(entry)));
    for (const loaded of [imported, entries.map(createRequire(import.meta.url))]) {
      const all = loaded.flatMap((entry) => [entry, entry.default]);
      for (const name of ['InferenceSession', 'Tensor', 'env', 'listSupportedBackends', 'registerBackend']) {
        console.log(all.every((entry) => entry[name] && entry[name] === all[0][name]));
      }
    }`);
  expect({ stdout, stderr }).toEqual({ stdout: 'true\n'.repeat(10), stderr: '' });
});

test("copies of the package know each other's tensors, but a subclass only its own", () => {
  const { Tensor } = freshPackage();
  class Image extends (main.Tensor as new (data: Uint8Array) => object) {}
  const tensor = new Tensor(Uint8Array.of(1));
  expect([Tensor === main.Tensor, tensor instanceof main.Tensor]).toEqual([false, true]);
  expect([tensor instanceof Image, new Image(Uint8Array.of(1)) instanceof Image]).toEqual([
    false,
    true,
  ]);
  expect([FEEDS.a, null, 1].some((value: unknown) => value instanceof main.Tensor)).toBe(false);
});

describe('under an alias', () => {
  const app = scratchFolder();
  const manifest = createRequire(import.meta.url).resolve('twinfer/package.json');
  for (const alias of ['onnxruntime-node', 'onnxruntime-web']) {
    for (const part of ['package.json', 'dist']) {
      const to = path.join(app, 'node_modules', alias, part);
      cpSync(path.join(manifest, '..', part), to, { recursive: true });
    }
  }

  async function outcomeOf(entry: string, options = {}, { logLevel = 'error', extra = '' } = {}) {
    const { stdout, stderr } = await runScript(
      `const { env, InferenceSession, Tensor } = await import('${entry}');
      env.logLevel = '${logLevel}';
      const model = Uint8Array.of(${SUM_AND_PRODUCT.join()});
      const [a, b] = [new Tensor('float32', [1, 2], [1, 2]), new Tensor('float32', [10, 100])];
      for (const _ of [1, 2]) {
        const session = await InferenceSession.create(model, ${JSON.stringify(options)});
        const run = session.run({ a, b, ${extra} });
        console.log(session.engine, await run.then(({ sum }) => String(sum.data), ({ code }) => code));
      }`,
      app,
    );
    return { printed: stdout.split('\n')[1], stderr };
  }

  test.for([
    ['onnxruntime-node', ['cpu'], 'native'],
    ['onnxruntime-node', ['wasm'], 'wasm'],
    ['onnxruntime-web/webgpu', ['wasm'], 'wasm'],
  ] as const)('%s with %j has no warning', async ([entry, executionProviders, engine]) => {
    const outcome = await outcomeOf(entry, { executionProviders });
    expect(outcome).toEqual({ printed: `${engine} 11,102`, stderr: '' });
  });

  test('a GPU provider draws one warning, unless the level is "fatal"', async () => {
    const options = { executionProviders: ['webgpu', 'wasm'] };
    expect((await outcomeOf('onnxruntime-web', options)).stderr).toMatch(/^twinfer: .*CPU.*\n$/);
    expect((await outcomeOf('onnxruntime-web', options, { logLevel: 'fatal' })).stderr).toBe('');
  });

  test('an extra feed is ignored with one warning, only for onnxruntime-node', async () => {
    const how = { logLevel: 'warning', extra: 'token_type_ids: a' };
    expect(await outcomeOf('onnxruntime-node', {}, how)).toEqual({
      printed: 'native 11,102',
      stderr: 'twinfer: the feed "token_type_ids" is no input, and is ignored\n',
    });
    expect((await outcomeOf('onnxruntime-web', {}, how)).printed).toBe('native invalid_input');
  });

  test('an addon that cannot load leaves wasm, and onnxruntime-node says why', async () => {
    for (const alias of ['onnxruntime-node', 'onnxruntime-web']) {
      const addon = `node_modules/${alias}/dist/twinfer-${process.platform}-${process.arch}.node`;
      writeFileSync(path.join(app, addon), 'for another system');
    }
    expect(await outcomeOf('onnxruntime-web')).toEqual({ printed: 'wasm 11,102', stderr: '' });
    expect(await outcomeOf('onnxruntime-node')).toEqual({
      printed: 'wasm 11,102',
      stderr: expect.stringMatching(/^twinfer: models run in WebAssembly.*\.node.*\n$/),
    });
  });
});

describe('an unknown option', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => undefined);
  const warnings = () => warn.mock.calls.map(([message]) => message as string);
  afterEach(() => void warn.mockClear());

  test.each([
    ['reproducable', 'reproducible'],
    ['intra_op_num_threads', 'intraOpNumThreads'],
    ['executionProvider', 'executionProviders'],
    ['onprogress', 'onProgress'],
  ])('%s draws one warning, which suggests %s', async (name, meant) => {
    await main.InferenceSession.create(SUM_AND_PRODUCT, { [name]: true });
    await main.InferenceSession.create(SUM_AND_PRODUCT, { [name]: true });
    expect(warnings()).toEqual([expect.stringMatching(`"${name}" is not .*mean "${meant}"`)]);
  });

  test('of a run or of env.wasm draws one too, and the run goes on', async () => {
    const { env, InferenceSession } = freshPackage();
    Object.assign(env.wasm, { numthreads: 1 });
    const session = await InferenceSession.create(SUM_AND_PRODUCT);
    expect(await session.run(FEEDS, { zzz: 1 })).toMatchObject({ sum: SUM });
    expect(warnings()).toEqual([
      expect.stringMatching(/"numthreads" is not a setting of env.wasm.*"numThreads"/),
      'twinfer: "zzz" is not a run option, and has no effect',
    ]);
  });

  test("is none that onnxruntime's types declare", async () => {
    const options: Required<Omit<Ort.InferenceSession.SessionOptions, 'epContextDataRead'>> = {
      executionProviders: ['wasm'],
      externalData: [],
      intraOpNumThreads: 1,
      interOpNumThreads: 1,
      freeDimensionOverrides: {},
      graphOptimizationLevel: 'all',
      enableCpuMemArena: true,
      enableMemPattern: true,
      executionMode: 'sequential',
      optimizedModelFilePath: '',
      enableProfiling: false,
      profileFilePrefix: '',
      logId: '',
      logSeverityLevel: 3,
      logVerbosityLevel: 0,
      preferredOutputLocation: 'cpu',
      enableGraphCapture: false,
      extra: {},
    };
    const session = await main.InferenceSession.create(SUM_AND_PRODUCT, options as never);
    await session.run(FEEDS, { tag: '', logSeverityLevel: 3, logVerbosityLevel: 0, extra: {} });
    expect(warnings()).toEqual([]);
  });
});
