// The page of quantize_browser.test.ts.
import { calibrate, InferenceSession, quantize, type QuantizeOptions } from 'twinfer';

export { calibrate };

export async function quantizedBytes(model: string, options: QuantizeOptions) {
  return (await quantize(model, options)).model;
}

export async function failureToQuantize(model: string) {
  return quantize(model, { mode: 'dynamic_int8' }).then(
    () => undefined,
    ({ code, message }: Error & { code: string }) => ({ code, message }),
  );
}

export async function runOnce(model: string, feeds: InferenceSession.FeedsType) {
  const session = await InferenceSession.create(model);
  await session.run(feeds);
  await session.release();
}

/** Aborts at the first report from inside the engine's one long call. */
export async function abortWhileQuantizing(model: string, samples: InferenceSession.FeedsType[]) {
  const controller = new AbortController();
  const onProgress: QuantizeOptions['onProgress'] = ({ stage }) => {
    if (!['download', 'load', 'calibrate'].includes(stage)) controller.abort();
  };
  return quantize(model, { samples, onProgress, signal: controller.signal }).then(
    () => 'finished',
    ({ name }: Error) => name,
  );
}
