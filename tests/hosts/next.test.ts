// The packed tarball in a production build of Next.js, with no setting for it.
import { cpSync, mkdirSync } from 'node:fs';
import path from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { ISOLATION_HEADERS } from '../../harness/headers.ts';
import type { Server } from '../../harness/server.ts';
import { callSetup } from '../../harness/setup_script.ts';
import { CHECKOUT } from './app_folder.ts';
import { startDevServer } from './dev_server.ts';
import { PRODUCT } from './product.ts';
import { watchPage } from './watched_page.ts';
import { WebApp } from './web_app.ts';

const headers = Object.entries(ISOLATION_HEADERS).map(([key, value]) => ({ key, value }));

const FILES = {
  'next.config.js': `export default {
    headers: async () => [{ source: '/:all*', headers: ${JSON.stringify(headers)} }],
  };`,
  'app/layout.js': `export default function Layout({ children }) {
    return <html><head><link rel="icon" href="data:," /></head><body>{children}</body></html>;
  }`,
  'app/page.js': `'use client';
    import { infer } from '../src/inference.js';
    globalThis.infer = infer;
    export default function Page() {
      return <p>twinfer</p>;
    }`,
  'app/api/route.js': `import { InferenceSession, Tensor } from 'twinfer';
    export async function POST(request) {
      const { x, dims, options } = await request.json();
      const session = await InferenceSession.create('public/product.onnx', options);
      const { y } = await session.run({ x: new Tensor('float32', x, dims) });
      return Response.json({ y: String(y.data), engine: session.engine, threads: session.threads });
    }`,
};

describe.runIf(process.env.TWINFER_FULL === '1')('Next.js', () => {
  const app = new WebApp();
  const next = 'node_modules/.bin/next';
  beforeAll(() => {
    // Turbopack follows no link out of the project.
    const installed = callSetup('npm_environment', path.join(CHECKOUT, 'tests/hosts/next'));
    cpSync(path.join(installed, 'node_modules'), app.path('node_modules'), {
      recursive: true,
      verbatimSymlinks: true,
    });
    mkdirSync(app.path('app/api'), { recursive: true });
    for (const [name, text] of Object.entries(FILES)) app.write(name, text);
  }, 600_000);

  describe.for(['turbopack', 'webpack'])('with %s', (bundler) => {
    let server: Server;
    let built: { stdout: string; stderr: string };
    beforeAll(async () => {
      built = await app.execute(next, ['build', `--${bundler}`], { timeout: 500_000 });
      server = await startDevServer(app.folder, next, ['start', '-H', '127.0.0.1', '-p', '0']);
      return () => server.close();
    }, 600_000);

    test('the build has no warnings', () => {
      expect(built.stdout + built.stderr).not.toMatch(/warning/i);
    });

    test('a page runs a model in a worker, on threads', async () => {
      const { page, complaints, strayRequests } = await watchPage(app.browser, server.origin);
      await page.waitForFunction('globalThis.infer');
      expect(await page.evaluate('infer({})')).toEqual({ y: PRODUCT.y, threads: 2, worker: true });
      expect([complaints, strayRequests]).toEqual([[], []]);
    });

    test.for([
      ['cpu', 'native'],
      ['wasm', 'wasm'],
    ])('a route runs one on the provider %s', async ([provider, engine]) => {
      const options = { executionProviders: [provider], intraOpNumThreads: 2 };
      const body = JSON.stringify({ ...PRODUCT.input, options });
      const response = await fetch(`${server.origin}/api`, { method: 'POST', body });
      expect(await response.json()).toEqual({ y: PRODUCT.y, engine, threads: 2 });
    });
  });
});
