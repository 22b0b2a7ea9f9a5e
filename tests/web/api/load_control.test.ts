import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';

import { env, InferenceSession } from 'twinfer';
import { afterAll, describe, expect, test, vi } from 'vitest';

import { floats, indices, lookup } from '../support/models.ts';
import { SPLIT, splitModel } from '../support/split_model.ts';

const MODEL = lookup(Float32Array.from({ length: 1_500_000 }, (_, index) => index % 1000));
const CANCELLED = { name: 'AbortError', code: 'cancelled' };

/** The answers to /stalled, which stop halfway. */
const stalled: ServerResponse[] = [];
const ANSWERS: Record<string, (response: ServerResponse) => void> = {
  '/whole': (response) => response.end(MODEL),
  '/gzipped': (response) => response.setHeader('Content-Encoding', 'gzip').end(gzipSync(MODEL)),
  '/stalled': (response) => {
    response.setHeader('Content-Length', MODEL.length).write(MODEL.subarray(0, 1000));
    stalled.push(response);
  },
  '/split': (response) => response.end(splitModel()),
  '/scale.bin': (response) => response.end(SPLIT.scale),
};
const server = createServer((request, response) => ANSWERS[request.url!]!(response));
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`;
afterAll(() => void server.close().closeAllConnections());

async function expectToLookUp(session: InferenceSession) {
  expect(await session.run(indices(1_499_999))).toMatchObject({ y: floats([999]) });
}

describe('onProgress', () => {
  async function load(model: string | Uint8Array, options = {}) {
    const reports: InferenceSession.Progress[] = [];
    const onProgress = (progress: InferenceSession.Progress) => reports.push(progress);
    const session = await InferenceSession.create(model, { ...options, onProgress });
    const of = (stage: string) => reports.filter((report) => report.stage === stage);
    expect(reports).toEqual([...of('download'), ...of('load')]);
    return { session, download: of('download'), load: of('load') };
  }

  function expectToRiseTo(reports: InferenceSession.Progress[], size: number) {
    const counts = reports.map(({ loaded }) => loaded);
    expect(counts).toEqual(counts.toSorted((a, b) => a - b));
    expect(reports.at(-1)).toMatchObject({ loaded: size, total: size });
  }

  test('follows the download, and then the load', async () => {
    const reports = await load(`${origin}/whole`);
    expectToRiseTo(reports.download, MODEL.length);
    expectToRiseTo(reports.load, MODEL.length);
    expect(reports.download[0]?.total).toBe(MODEL.length);
    expect(reports.download.length).toBeGreaterThan(1);
    await expectToLookUp(reports.session);
  });

  test("does not take a compressed answer's length for the total", async () => {
    const { download, session } = await load(`${origin}/gzipped`);
    expect(download[0]?.total).toBeUndefined();
    expectToRiseTo(download, MODEL.length);
    await expectToLookUp(session);
  });

  test('adds up a model and its external data', async () => {
    const externalData = [`${origin}/scale.bin`, { path: 'shift.bin', data: SPLIT.shift }];
    const reports = await load(`${origin}/split`, { externalData });
    const downloaded = splitModel().length + SPLIT.scale.length;
    expectToRiseTo(reports.download, downloaded);
    expectToRiseTo(reports.load, downloaded + SPLIT.shift.length);
  });

  test('has no download for bytes', async () => {
    expect((await load(MODEL)).download).toEqual([]);
  });

  test('that throws fails the load, with its error', async () => {
    const error = new Error('no such element');
    const onProgress = () => {
      throw error;
    };
    await expect(InferenceSession.create(MODEL, { onProgress })).rejects.toBe(error);
    await expectToLookUp(await InferenceSession.create(MODEL));
  });
});

describe("create's signal", () => {
  test('that has aborted gives its reason', async () => {
    const loading = InferenceSession.create(MODEL, { signal: AbortSignal.abort('enough') });
    await expect(loading).rejects.toMatchObject({ ...CANCELLED, cause: 'enough' });
  });

  test('ends a download that has stalled, and its connection', async () => {
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    const loading = InferenceSession.create(`${origin}/stalled`, options);
    await expect(loading).rejects.toMatchObject(CANCELLED);
    await vi.waitFor(() => expect(stalled.at(-1)?.closed).toBe(true), 60_000);
  });

  test('leaves no session behind if it aborts during the load', async () => {
    const { sessions } = await env.queue.counters();
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    await expect(InferenceSession.create(MODEL, options)).rejects.toMatchObject(CANCELLED);
    await expectToLookUp(await InferenceSession.create(MODEL));
    // Others that were never released may have been collected meanwhile.
    expect((await env.queue.counters()).sessions).toBeLessThanOrEqual(sessions + 1);
  });

  test('has no hold on the session afterwards', async () => {
    const controller = new AbortController();
    const session = await InferenceSession.create(MODEL, { signal: controller.signal });
    controller.abort();
    await expectToLookUp(session);
  });
});

test('a download that breaks off gives its URL', async () => {
  const onProgress = () => stalled.at(-1)?.destroy();
  await expect(InferenceSession.create(`${origin}/stalled`, { onProgress })).rejects.toMatchObject({
    code: 'io',
    message: expect.stringContaining(`${origin}/stalled`),
  });
});

test('`using` releases a session and its bindings', async () => {
  const kept = await (async () => {
    await using session = await InferenceSession.create(MODEL);
    using bindings = await session.createBindings();
    await expectToLookUp(session);
    return { session, bindings };
  })();
  await expect(kept.session.run(indices(0))).rejects.toThrow('the session is released');

  const session = await InferenceSession.create(MODEL);
  const bindings = await session.createBindings();
  bindings[Symbol.dispose]();
  await expect(bindings.run(indices(0))).rejects.toThrow('the bindings are released');
  session[Symbol.dispose]();
  await expect(session.run(indices(0))).rejects.toThrow('the session is released');
});
