// The entries that stand for onnxruntime's, and the warnings.
import { cpSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

import type * as Ort from 'onnxruntime-web';
import * as main from 'twinfer';
import { afterEach, describe, expect, test, vi } from 'vitest';

import { freshPackage } from './support/fresh_package.ts';
import { FEEDS, SUM, SUM_AND_PRODUCT } from './support/models.ts';
import { runScript } from './support/node_script.ts';
import { scratchFolder } from './support/scratch_folder.ts';

const CPU_WARNING = /^twinfer: models run on the CPU, in WebAssembly.*\n$/;

test('every entry is the same library, by import and by require', async () => {
  const { stdout, stderr } = await runScript(`
    import { createRequire } from 'node:module';
    const entries = ['twinfer', 'twinfer/wasm', 'twinfer/webgpu', 'twinfer/all'];
    const imported = await Promise.all(entries.map((entry) => import(entry)));
    for (const loaded of [imported, entries.map(createRequire(import.meta.url))]) {
      const all = loaded.flatMap((entry) => [entry, entry.default]);
      for (const name of ['InferenceSession', 'Tensor', 'env']) {
        console.log(all.every((entry) => entry[name] && entry[name] === all[0][name]));
      }
    }`);
  expect({ stdout, stderr }).toEqual({ stdout: 'true\n'.repeat(6), stderr: '' });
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

describe('the warning that models run on the CPU', () => {
  const app = scratchFolder();
  const manifest = createRequire(import.meta.url).resolve('twinfer/package.json');
  for (const alias of ['onnxruntime-node', 'onnxruntime-web']) {
    for (const part of ['package.json', 'dist']) {
      const to = path.join(app, 'node_modules', alias, part);
      cpSync(path.join(manifest, '..', part), to, { recursive: true });
    }
  }

  async function warningsOf(entries: string[], options = {}, logLevel = 'error') {
    const { stderr } = await runScript(
      `for (const entry of ${JSON.stringify(entries)}) {
        const { env, InferenceSession } = await import(entry);
        env.logLevel = '${logLevel}';
        env.wasm.numThreads = 1;
        const model = Uint8Array.of(${SUM_AND_PRODUCT.join()});
        for (const _ of [1, 2]) await InferenceSession.create(model, ${JSON.stringify(options)});
      }`,
      app,
    );
    return stderr;
  }

  test.each([
    [['onnxruntime-node'], {}],
    [['onnxruntime-web/webgpu'], {}],
    [['onnxruntime-web/webgpu', 'onnxruntime-node'], {}],
    [['onnxruntime-web'], { executionProviders: ['webgpu', 'wasm'] }],
  ])('comes once for %j with %j', async (entries, options) => {
    expect(await warningsOf(entries, options)).toMatch(CPU_WARNING);
  });

  test('does not come for the wasm entries, or at the level "fatal"', async () => {
    const options = { executionProviders: ['wasm'] };
    expect(await warningsOf(['onnxruntime-web', 'onnxruntime-web/wasm'], options)).toBe('');
    expect(await warningsOf(['onnxruntime-node'], {}, 'fatal')).toBe('');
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
