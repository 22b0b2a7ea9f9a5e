// What browser.test.ts runs in Chromium.
import { InferenceSession, Tensor } from 'twinfer';

export async function round(model: string, x: number[], reproducible: boolean) {
  const session = await InferenceSession.create(model, { reproducible });
  const { y } = await session.run({ x: new Tensor('float32', x, [1, 2]) });
  await session.release();
  return { arithmetic: session.arithmetic, y: y?.data[0] };
}

export async function runOnce(model: Uint8Array, x: number[]) {
  const unsupported = await InferenceSession.check(model);
  const session = await InferenceSession.create(model);
  const { y } = await session.run({ x: new Tensor('float32', x, [2, 2]) });
  return { unsupported, y: y?.data[0] };
}

export function failureToLoad(model: string | Uint8Array) {
  return InferenceSession.create(model as string).then(
    () => undefined,
    (error: Error & { code: string }) => ({ code: error.code, message: error.message }),
  );
}

export async function copyHalves(model: Uint8Array, bits: Uint16Array) {
  const session = await InferenceSession.create(model);
  const { y } = await session.run({ x: new Tensor('float16', bits) });
  return { kind: y?.data.constructor.name, values: [...(y?.data ?? [])] };
}

export async function mayEvaluateText(): Promise<boolean> {
  // The debugger lifts the page's policy until its own call returns.
  await new Promise((resolve) => setTimeout(resolve));
  try {
    return new Function('return true')();
  } catch {
    return false;
  }
}

/** Runs the model twice with a clock that races, and aborts the first run from a later task. */
export async function runInSlices(model: Uint8Array, feeds: InferenceSession.FeedsType) {
  const session = await InferenceSession.create(model, { worker: false });
  let now = 0;
  performance.now = () => (now += 2);
  const controller = new AbortController();
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => controller.abort();
  port2.postMessage(undefined);
  const aborted = session.run(feeds, { signal: controller.signal }).catch(({ name }) => name);
  const outputs = Object.values(await session.run(feeds));
  return { aborted: await aborted, data: outputs[0]?.data };
}

export async function abortThenRun(
  model: Uint8Array,
  endless: InferenceSession.FeedsType,
  short: InferenceSession.FeedsType,
  worker: boolean,
) {
  const session = await InferenceSession.create(model, { worker });
  const aborted = session.run(endless, { signal: AbortSignal.timeout(100) });
  const code = await aborted.catch((error: { code: string }) => error.code);
  return { code, y: (await session.run(short)).y?.data[0] };
}

export async function failureToRun(model: Uint8Array, feeds: InferenceSession.FeedsType) {
  const session = await InferenceSession.create(model, { worker: true });
  Object.assign(globalThis, { isRunning: true });
  return session.run(feeds).catch(({ code }: { code: string }) => code);
}

export async function runSplit(model: string, scale: string, shift: Uint8Array, x: number[]) {
  const externalData = [scale, { path: 'shift.bin', data: new Blob([shift.slice()]) }];
  const session = await InferenceSession.create(model, { externalData });
  return (await session.run({ x: new Tensor('float32', x) })).y?.data;
}

export async function runWatched(
  model: Uint8Array,
  feeds: InferenceSession.FeedsType,
  options: InferenceSession.SessionOptions,
) {
  let instancesInPage = 0;
  WebAssembly.instantiate = new Proxy(WebAssembly.instantiate, {
    apply(instantiate, self, args) {
      instancesInPage++;
      return Reflect.apply(instantiate, self, args);
    },
  });
  const session = await InferenceSession.create(model, options);
  const { y } = await session.run(feeds);
  const lengths = [model.length, ...Object.values(feeds).map(({ data }) => data.length)];
  return { worker: session.worker, threads: session.threads, instancesInPage, lengths, y: y?.data };
}
