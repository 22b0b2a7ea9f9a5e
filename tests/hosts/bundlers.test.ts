// The packed tarball in Vite and webpack. Only the development servers get a setting: the headers.
import { cpSync } from 'node:fs';

import { beforeAll, describe, expect, test } from 'vitest';

import { STRICT_POLICY } from '../../harness/headers.ts';
import { pageWithScript, serve } from '../../harness/server.ts';
import { startDevServer } from './dev_server.ts';
import { toolCommand } from './tools.ts';
import { buildWithVite, serveWithVite } from './vite.ts';
import { WebApp } from './web_app.ts';

const isFull = process.env.TWINFER_FULL === '1';

function serveStrictly(app: WebApp, headers: Record<string, string>) {
  const policy = { 'Content-Security-Policy': STRICT_POLICY };
  return serve({ '': app.path('dist') }, {}, { ...headers, ...policy });
}

describe.runIf(isFull)('Vite', () => {
  const app = new WebApp();
  beforeAll(() => app.write('index.html', pageWithScript('/src/vite_index.js')));

  describe('development', () => {
    app.testEverywhere((headers) => serveWithVite(app, headers));
  });

  describe('production, under a strict policy', () => {
    let warnings: string;
    beforeAll(async () => {
      warnings = await buildWithVite(app);
    });
    test('the build has no warnings', () => expect(warnings).toBe(''));
    app.testEverywhere((headers) => serveStrictly(app, headers));
  });
});

describe.runIf(isFull)('webpack', () => {
  const app = new WebApp();
  beforeAll(() => {
    app.write('public/index.html', pageWithScript('/main.js').replace('type="module"', 'defer'));
  });

  describe('development', () => {
    app.testEverywhere((headers) => {
      const devServer = { headers, host: '127.0.0.1', port: 0 };
      app.write('headers.config.js', `export default ${JSON.stringify({ devServer })}`);
      const args = ['serve', '--mode', 'development', '--config', 'headers.config.js'];
      return startDevServer(app.folder, toolCommand('webpack'), args);
    });
  });

  describe('production, under a strict policy', () => {
    let warnings: { message: string }[];
    beforeAll(async () => {
      const args = ['--mode', 'production', '--json', '--stats', 'errors-warnings'];
      ({ warnings } = JSON.parse((await app.execute(toolCommand('webpack'), args)).stdout));
      cpSync(app.path('public'), app.path('dist'), { recursive: true });
    });
    test("the build's only warnings are webpack's hints about files over 244 KiB", () => {
      const hint = /^(asset size limit|webpack performance recommendations)/;
      expect(warnings.filter(({ message }) => !hint.test(message))).toEqual([]);
    });
    app.testEverywhere((headers) => serveStrictly(app, headers));
  });
});
