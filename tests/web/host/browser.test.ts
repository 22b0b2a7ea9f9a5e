import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';

import { openTab, type Tab } from '../../../harness/chromium.ts';
import { ISOLATION_HEADERS } from '../../../harness/headers.ts';
import { buildModel } from '../../../harness/onnx_builder.ts';
import { CHAIN, LOOPS, rotations, ROUNDING } from '../support/models.ts';
import { SPLIT, splitModel } from '../support/split_model.ts';
import type * as Page from './browser_page.ts';

const MODEL = '/models/rounding.onnx';

describe.runIf(process.env.TWINFER_FULL === '1')('in Chromium, under a strict policy', () => {
  let tab: Tab<typeof Page>;
  const round = (reproducible: boolean) => tab.call('round', MODEL, ROUNDING.x, reproducible);

  beforeEach(async () => {
    tab = await openTab({
      script: new URL('./browser_page.ts', import.meta.url),
      documents: {
        [MODEL]: ROUNDING.model,
        '/split.onnx': splitModel(),
        '/scale.bin': SPLIT.scale,
      },
      headers: { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" },
    });
    return tab.close;
  });

  test('the policy forbids eval', async () => {
    expect(await tab.call('mayEvaluateText')).toBe(false);
  });

  test.each([
    [false, ROUNDING.fused, '/dist/twinfer-lite-fused.wasm'],
    [true, ROUNDING.unfused, '/dist/twinfer-lite-unfused.wasm'],
  ])('reproducible: %s gives %j, and downloads %s once', async (reproducible, answer, module) => {
    expect([await round(reproducible), await round(reproducible)]).toEqual([answer, answer]);
    const downloads = await tab.page.evaluate(() =>
      performance.getEntriesByType('resource').map(({ name }) => new URL(name).pathname),
    );
    const ofPackage = downloads.filter((url) => url !== MODEL && url !== '/script.js');
    expect(ofPackage.sort()).toEqual(['/dist/browser.js', module, '/dist/worker.js']);
  });

  test.each(['load', 'check'])(
    'a rare operator brings the whole module, to %s it',
    async (first) => {
      const matrix = { inputs: [{ name: 'x', shape: [2, 2] }], outputs: [{ name: 'y' }] };
      const of = (op: string) =>
        buildModel({ ...matrix, nodes: [{ op, inputs: ['x'], outputs: ['y'] }] });
      const modules = () =>
        tab.page.evaluate(() =>
          performance
            .getEntriesByType('resource')
            .flatMap(({ name }) => /[^/]+\.wasm/.exec(name) ?? []),
        );
      expect(await tab.call('runOnce', of('Neg'), [1, 2, 3, 4])).toEqual({
        unsupported: [],
        y: -1,
      });
      expect(await modules()).toEqual(['twinfer-lite-fused.wasm']);
      if (first === 'load') expect(await tab.call('failureToLoad', of('Det'))).toBeUndefined();
      expect(await tab.call('runOnce', of('Det'), [1, 2, 3, 4])).toEqual({
        unsupported: [],
        y: -2,
      });
      expect(await modules()).toEqual(['twinfer-lite-fused.wasm', 'twinfer-relaxed.wasm']);
      expect(await tab.call('failureToLoad', of('Nonesuch'))).toMatchObject({
        code: 'unsupported',
      });
    },
  );

  test('a 404 gives the URL and the status, and the page lives on', async () => {
    expect(await tab.call('failureToLoad', '/models/absent.onnx')).toEqual({
      code: 'io',
      message: expect.stringMatching(/absent\.onnx.*404/),
    });
    expect(await round(false)).toEqual(ROUNDING.fused);
  });

  test('a start that fails can be tried again', async () => {
    await tab.page.route('**/*.wasm', (route) => route.fulfill({ status: 503 }), { times: 1 });
    expect(await tab.call('failureToLoad', MODEL)).toEqual({
      code: 'io',
      message: expect.stringMatching(/twinfer-lite-fused\.wasm.*503/),
    });
    expect(await round(false)).toEqual(ROUNDING.fused);
  });

  test('a server need not know the type of wasm files', async () => {
    await tab.page.route('**/*.wasm', async (route) =>
      route.fulfill({ response: await route.fetch(), contentType: 'application/octet-stream' }),
    );
    expect(await round(false)).toEqual(ROUNDING.fused);
  });

  test('a long run lets the page work, and can be aborted', async () => {
    expect(await tab.call('runInSlices', CHAIN.model, CHAIN.feeds)).toEqual({
      aborted: 'AbortError',
      data: CHAIN.outputs.x40.data,
    });
  });

  test('a page runs a small model on its own thread', async () => {
    const { model, feeds, y } = rotations(192, 4);
    expect(await tab.call('runWatched', model, feeds, {})).toMatchObject({ worker: false, y });
  });

  test.for([false, true])('a signal stops a Loop, with worker: %s', async (worker) => {
    const { model, feeds } = LOOPS;
    expect(await tab.call('abortThenRun', model, feeds(2 ** 50), feeds(3), worker)).toEqual({
      code: 'cancelled',
      y: 10,
    });
  });

  test('a worker that ends fails its run, and the next session works', async () => {
    const failure = tab.call('failureToRun', LOOPS.model, LOOPS.feeds(2 ** 50));
    await expect
      .poll(() => tab.page.evaluate('globalThis.isRunning'), { timeout: 60_000 })
      .toBe(true);
    // An earlier one has found that it lacks Loop.
    await tab.page.workers().at(-1)!.evaluate('setTimeout(close)');
    expect(await failure).toBe('internal');
    expect(await round(false)).toEqual(ROUNDING.fused);
  });

  test('a page runs a large model in a worker, and keeps its arrays', async () => {
    // Its zeros and ones are held in two bytes each, which makes 4.5 MB.
    const { model, feeds, y } = rotations(1500, 1);
    expect(await tab.call('runWatched', model, feeds, { intraOpNumThreads: 2 })).toEqual({
      worker: true,
      // The page is not isolated.
      threads: 1,
      instancesInPage: 0,
      lengths: [model.length, y.length],
      y,
    });
  });

  test('the worker ends after the last release', async () => {
    const started = tab.page.waitForEvent('worker');
    const ended = started.then((worker) => new Promise((resolve) => worker.on('close', resolve)));
    await round(false);
    await ended;
    expect(tab.page.workers()).toEqual([]);
    expect(await round(false)).toEqual(ROUNDING.fused);
  });

  test('external data comes from a URL and a Blob', async () => {
    const x = [...SPLIT.feeds.x.data];
    const y = await tab.call('runSplit', '/split.onnx', '/scale.bin', SPLIT.shift, x);
    expect(y).toEqual(SPLIT.outputs.y.data);
  });

  test('float16 comes out as a Float16Array', async () => {
    const model = buildModel({
      inputs: [{ name: 'x', type: 'float16' }],
      outputs: [{ name: 'y', type: 'float16' }],
      nodes: [{ op: 'Identity', inputs: ['x'], outputs: ['y'] }],
    });
    expect(await tab.call('copyHalves', model, Uint16Array.of(0x3e00, 0xc000))).toEqual({
      kind: 'Float16Array',
      values: [1.5, -2],
    });
  });
});

describe.runIf(process.env.TWINFER_FULL === '1')('in an isolated page', () => {
  test.each([true, false])('threads run with worker: %s, from one module', async (worker) => {
    const script = new URL('./browser_page.ts', import.meta.url);
    const tab = await openTab<typeof Page>({ script, headers: ISOLATION_HEADERS });
    onTestFinished(tab.close);
    const requested = new Set<string>();
    tab.page.context().on('request', (request) => requested.add(new URL(request.url()).pathname));
    const { model, feeds, y } = rotations(192, 40);
    const options = { worker, intraOpNumThreads: 3 };
    expect(await tab.call('runWatched', model, feeds, options)).toMatchObject({
      worker,
      threads: 3,
      y,
    });
    expect([...requested].sort()).toEqual([
      '/dist/twinfer-lite-fused-threads.wasm',
      '/dist/worker.js',
    ]);
  });
});
