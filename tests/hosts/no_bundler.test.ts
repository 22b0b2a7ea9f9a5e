// The packed tarball's dist/, served as it is, to a plain module script.
import { cpSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';

import { ISOLATION_HEADERS, STRICT_POLICY } from '../../harness/headers.ts';
import { pageWithScript, serve, type Documents } from '../../harness/server.ts';
import { findFirefox, openInFirefox } from './firefox.ts';
import { PRODUCT } from './product.ts';
import { watchPage } from './watched_page.ts';
import { inferExpression, inferIn, PLACES, WebApp } from './web_app.ts';

const IN_PLACE = { y: PRODUCT.y, threads: 1, worker: false };

describe.runIf(process.env.TWINFER_FULL === '1')('without a bundler', () => {
  const app = new WebApp();
  beforeAll(() => {
    app.write('public/index.html', pageWithScript('/src/index.js'));
    cpSync(app.path('src'), app.path('public/src'), { recursive: true });
  });

  /** The app imports the package by its URL, as import maps do not reach workers. */
  function serveApp(
    headers: Record<string, string>,
    packageOrigin = '',
    documents: Documents = {},
  ) {
    const inference = readFileSync(app.path('src/inference.js'), 'utf8');
    const entry = JSON.stringify(`${packageOrigin}/twinfer/browser.js`);
    return serve(
      { '/twinfer': app.path('node_modules/twinfer/dist'), '': app.path('public') },
      { ...documents, '/src/inference.js': inference.replace('"twinfer"', entry) },
      headers,
    );
  }

  async function serveForTest(...args: Parameters<typeof serveApp>): Promise<string> {
    const server = await serveApp(...args);
    onTestFinished(() => server.close());
    return server.origin;
  }

  describe('under a strict policy', () => {
    app.testEverywhere((headers) =>
      serveApp({ ...headers, 'Content-Security-Policy': STRICT_POLICY }),
    );
  });

  test.for(["worker-src 'none'", "require-trusted-types-for 'script'"])(
    'it runs in the page itself under %s',
    async (directive) => {
      const policy = { 'Content-Security-Policy': `${STRICT_POLICY}; ${directive}` };
      const origin = await serveForTest({ ...ISOLATION_HEADERS, ...policy });
      const { page } = await watchPage(app.browser, origin);
      expect(await inferIn(page, 'page')).toEqual(IN_PLACE);
    },
  );

  test('it runs where only the page has the headers of isolation', async () => {
    const origin = await serveForTest({});
    const { page } = await watchPage(app.browser, origin);
    await page.route(`${origin}/`, (route) =>
      route.fulfill({ path: app.path('public/index.html'), headers: ISOLATION_HEADERS }),
    );
    await page.reload();
    expect(await page.evaluate('crossOriginIsolated')).toBe(true);
    expect(await inferIn(page, 'page')).toMatchObject({ y: PRODUCT.y });
  });

  test('it runs from another origin, such as a CDN', async () => {
    const cdn = await serveForTest({ 'Access-Control-Allow-Origin': '*' });
    const origin = await serveForTest({}, cdn);
    const { page, strayRequests } = await watchPage(app.browser, origin, [cdn]);
    expect(await inferIn(page, 'page')).toMatchObject({ y: PRODUCT.y });
    expect(strayRequests).toEqual([]);
  });

  test('a request to another origin would be noticed', async () => {
    const cdn = await serveForTest({ 'Access-Control-Allow-Origin': '*' });
    const { strayRequests } = await watchPage(app.browser, await serveForTest({}, cdn));
    expect(strayRequests).toEqual([`${cdn}/twinfer/browser.js`]);
  });

  test.for(PLACES)('a precompiled module needs no other in a %s', async (place) => {
    const module = createRequire(app.path('package.json')).resolve('twinfer/twinfer.wasm');
    cpSync(module, app.path('public/own.wasm'));
    const filter = (file: string) => path.extname(file) !== '.wasm';
    cpSync(path.dirname(module), app.path('public/scripts/twinfer'), { recursive: true, filter });
    const { page } = await watchPage(app.browser, await serveForTest({}, '/scripts'));
    expect(await inferIn(page, place)).toMatch(/\.wasm.*404/);
    expect(await inferIn(page, place, { wasm: '/own.wasm' })).toMatchObject({ y: PRODUCT.y });
  });

  test.runIf(findFirefox())('Firefox runs it on threads, under a strict policy', async () => {
    const headers = { ...ISOLATION_HEADERS, 'Content-Security-Policy': STRICT_POLICY };
    const page = await openInFirefox((documents) => serveApp(headers, '', documents));
    onTestFinished(() => page.close());
    await expect(page.evaluate("eval('1')")).rejects.toThrow('EvalError');
    await page.evaluate("import('/src/index.js')");
    const outcomes = [];
    for (const place of PLACES) outcomes.push(await page.evaluate(inferExpression(place)));
    expect(outcomes).toEqual([
      { y: PRODUCT.y, threads: 2, worker: true },
      { y: PRODUCT.y, threads: 2, worker: false },
      IN_PLACE,
    ]);
  });
});
