// transformers.js and vad-web, unmodified, give on twinfer what they give on onnxruntime.
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';

import { launchChromium } from '../../harness/chromium.ts';
import { findError } from '../../harness/closeness.ts';
import { fetchedModel, jobJson, jobTensor, MODELS_FOLDER } from '../../harness/fetched_models.ts';
import { ISOLATION_HEADERS } from '../../harness/headers.ts';
import { pageWithScript, serve, type Server } from '../../harness/server.ts';
import { callSetup } from '../../harness/setup_script.ts';
import { AppFolder } from '../hosts/app_folder.ts';
import { buildWithVite } from '../hosts/vite.ts';
import { watchPage } from '../hosts/watched_page.ts';
import { floats } from '../web/support/models.ts';
import { applyAlias } from './alias.ts';
import type { Results } from './app/jobs.ts';

const LIBRARIES = fileURLToPath(new URL('./libraries', import.meta.url));
const HUB = path.join(MODELS_FOLDER, '../hub');

interface Observed {
  results: Results;
  strayRequests: string[];
  warnings: string[];
}

/** Two sentences between stretches of noise. */
function sound(): Uint8Array {
  return new Uint8Array(jobTensor(fetchedModel('silero-v4'), 'frames').data.slice().buffer);
}

function expectClose(actual: number[], expected: number[], tolerance: number, what: string) {
  expect(
    findError(floats(actual), floats(expected), { of_largest: tolerance }),
    what,
  ).toBeUndefined();
}

function distance(a: number[][], b: number[][]): number {
  const others = b.flat();
  return Math.hypot(...a.flat().map((value, index) => value - Number(others[index])));
}

describe.runIf(process.env.TWINFER_FULL === '1')('libraries made for onnxruntime', () => {
  const [original, aliased] = [new AppFolder(), new AppFolder()];
  let server: Server;
  let expected: Results;

  async function runInNode(app: AppFolder, ...more: string[]): Promise<Observed> {
    const args = ['src/node.js', server.origin, HUB, ...more];
    const { stdout, stderr } = await app.execute(process.execPath, args);
    const lastLine = String(stdout.trim().split('\n').pop());
    return { ...JSON.parse(lastLine), warnings: stderr.split('\n').filter(Boolean) };
  }

  async function runInChromium(): Promise<Observed> {
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const { page, strayRequests, complaints } = await watchPage(browser, server.origin);
    const results: Results = await page.evaluate('runJobs()');
    return { results, strayRequests, warnings: complaints };
  }

  beforeAll(async () => {
    const modules = path.join(callSetup('npm_environment', LIBRARIES), 'node_modules');
    symlinkSync(modules, original.path('node_modules'));
    cpSync(LIBRARIES, aliased.folder, { recursive: true });
    await applyAlias(aliased, 'npm pkg set overrides');
    for (const app of [original, aliased])
      await app.copyScripts(new URL('./app/', import.meta.url));
    aliased.write('index.html', pageWithScript('/src/page.js'));
    await buildWithVite(aliased);

    const vad = path.join(modules, '@ricky0123/vad-web/dist');
    const folders = { '/hub': HUB, '/vad': vad, '': aliased.path('dist') };
    server = await serve(folders, { '/sound.f32': sound() }, ISOLATION_HEADERS);
    const onnxruntime = createRequire(`${vad}/`).resolve('onnxruntime-web/wasm');
    expected = (await runInNode(original, `${path.dirname(onnxruntime)}/`)).results;
    return () => server.close();
  }, 600_000);

  test('the alias leaves no onnxruntime installed', async () => {
    const { stdout } = await aliased.execute('npm', ['query', '*']);
    const names = (JSON.parse(stdout) as { location: string }[])
      .filter(({ location }) => /onnxruntime-\w+$/.test(location))
      .map(({ location }) => readFileSync(aliased.path(`${location}/package.json`), 'utf8'))
      .map((manifest) => JSON.parse(manifest).name);
    expect(new Set(names)).toEqual(new Set(['twinfer']));
  });

  test('on onnxruntime, the jobs give answers worth comparing with', () => {
    const [kitten = [], shares = [], cat = []] = expected.float;
    expect(distance([kitten], [cat])).toBeLessThan(distance([kitten], [shares]));
    expect(expected.text).toMatch(/door and saw a man/);
    expect(expected.speech).toHaveLength(
      (jobJson(fetchedModel('silero-v4'), 'spans') as []).length,
    );
    for (const probabilities of [expected.v5, expected.v6]) {
      expect(Math.max(...probabilities) - Math.min(...probabilities)).toBeGreaterThan(0.9);
    }
  });

  describe.for([
    ['Node', () => runInNode(aliased)],
    ['Chromium', runInChromium],
  ] as const)('in %s', ([, run]) => {
    let observed: Observed;
    test('every job runs', { timeout: 600_000 }, async () => {
      observed = await run();
      expect(observed.strayRequests).toEqual([]);
    });

    test('nothing draws a warning', () => {
      expect(observed.warnings).toEqual([]);
    });

    test('float embeddings', () => {
      expectClose(observed.results.float.flat(), expected.float.flat(), 1e-4, 'embeddings');
    });

    // A last bit can tip a rounding to 8 bits, so two right answers may differ by part of its error.
    test('quantized embeddings', () => {
      const errorOfQuantizing = distance(expected.quantized, expected.float);
      expect(distance(observed.results.quantized, expected.quantized)).toBeLessThan(
        errorOfQuantizing / 2,
      );
    });

    test('generated text', () => {
      expect(observed.results.text).toBe(expected.text);
    });

    test('tensor operations', () => {
      for (const [index, { values, ...description }] of expected.tensors.entries()) {
        const actual = observed.results.tensors[index];
        expect(actual).toMatchObject(description);
        expectClose(actual?.values ?? [], values, 1e-5, description.name);
      }
    });

    test('speech detection', () => {
      expect(observed.results.speech).toEqual(expected.speech);
      expectClose(observed.results.v5, expected.v5, 1e-4, 'v5');
      expectClose(observed.results.v6, expected.v6, 1e-4, 'v6');
    });
  });
});
