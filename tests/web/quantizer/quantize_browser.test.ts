import { readFileSync } from 'node:fs';
import path from 'node:path';

import { quantize } from 'twinfer';
import { beforeEach, describe, expect } from 'vitest';

import { openTab, type Tab } from '../../../harness/chromium.ts';
import { fetchedModel, MODELS_FOLDER, sampleInputs } from '../../../harness/fetched_models.ts';
import { STRICT_POLICY } from '../../../harness/headers.ts';
import { test } from '../../native/cli/cli.ts';
import { DIGIT_SAMPLES, DIGITS, writeSamples } from '../support/digit_samples.ts';
import type * as Page from './quantize_page.ts';

const MODEL = '/digits.onnx';

describe.runIf(process.env.TWINFER_FULL === '1')('quantizing in Chromium', () => {
  let tab: Tab<typeof Page>;

  beforeEach(async () => {
    tab = await openTab({
      script: new URL('./quantize_page.ts', import.meta.url),
      documents: { [MODEL]: readFileSync(DIGITS) },
      folders: { '/models': MODELS_FOLDER },
      headers: { 'Content-Security-Policy': STRICT_POLICY },
    });
    return tab.close;
  });

  test("gives the CLI's profile and bytes", async ({ cli }) => {
    writeSamples(cli, DIGIT_SAMPLES);
    cli.json(`twinfer calibrate --quiet '${DIGITS}' --samples samples -o digits.profile`);
    cli.json(`twinfer quantize --quiet '${DIGITS}' --samples samples -o out.onnx`);
    expect(await tab.call('calibrate', MODEL, DIGIT_SAMPLES)).toBe(
      cli.read('digits.profile').toString(),
    );
    const bytes = await tab.call('quantizedBytes', MODEL, { samples: DIGIT_SAMPLES });
    expect(cli.read('out.onnx').equals(bytes)).toBe(true);
  });

  test('gives the bytes of the CLI and of Node for a trained network', async ({ cli }) => {
    const trained = fetchedModel('ppocr-cls');
    const file = path.join(trained.folder, 'model.onnx');
    const samples = trained.samples.map(({ name }) => sampleInputs(trained, name));
    writeSamples(cli, samples);
    cli.json(`twinfer quantize --quiet '${file}' --samples samples -o out.onnx`);
    const inPage = await tab.call('quantizedBytes', '/models/ppocr-cls/model.onnx', { samples });
    expect(cli.read('out.onnx').equals(inPage)).toBe(true);
    expect(cli.read('out.onnx').equals((await quantize(file, { samples })).model)).toBe(true);
  });

  test('downloads the quantizer only when it is called, and ends its worker', async () => {
    const asked: string[] = [];
    tab.page.context().on('request', (request) => asked.push(new URL(request.url()).pathname));
    const ofQuantizer = () => asked.filter((url) => url.includes('quantizer')).sort();
    await tab.call('runOnce', MODEL, DIGIT_SAMPLES[0]!);
    expect(ofQuantizer()).toEqual([]);

    expect(await tab.call('abortWhileQuantizing', MODEL, DIGIT_SAMPLES)).toBe('AbortError');
    expect(ofQuantizer()).toEqual(['/dist/quantizer-worker.js', '/dist/twinfer-quantizer.wasm']);
    const workers = () => tab.page.workers().filter((worker) => worker.url().includes('quantizer'));
    await expect.poll(workers, { timeout: 30_000 }).toEqual([]);
  });

  test.for([
    ['twinfer-quantizer.wasm', 'io', /twinfer-quantizer\.wasm.*503/],
    ['quantizer-worker.js', 'unsupported', /quantizer-worker\.js did not load/],
  ] as const)('a start that lacks %s can be tried again', async ([file, code, message]) => {
    await tab.page
      .context()
      .route(`**/${file}`, (route) => route.fulfill({ status: 503 }), { times: 1 });
    expect(await tab.call('failureToQuantize', MODEL)).toEqual({
      code,
      message: expect.stringMatching(message),
    });
    expect(await tab.call('failureToQuantize', MODEL)).toBeUndefined();
  });
});
