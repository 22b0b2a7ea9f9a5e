// The places where a race is held, and who runs in each.
import { fileURLToPath } from 'node:url';

import { openTab } from '../tests/web/chromium.ts';
import { enterCli } from './cli_contestant.ts';
import type { Contestant } from './contestant.ts';
import { enterOnnxruntime, enterTwinfer } from './library_contestants.ts';
import { modelsFolder, type Model } from './models.ts';
import type { Options, Target } from './options.ts';
import type * as Page from './page.ts';

export interface Arena {
  title: string;
  twinfer(model: Model): Promise<Contestant>;
  onnxruntime(model: Model): Promise<Contestant>;
  close?(): Promise<void>;
}

export function openBenchTab() {
  return openTab<typeof Page>({
    script: new URL('./page.ts', import.meta.url),
    folders: {
      '/models': modelsFolder(),
      '/onnxruntime': fileURLToPath(
        new URL('../node_modules/onnxruntime-web/dist', import.meta.url),
      ),
    },
    // An isolated page's clock ticks every 5 µs, and any other's every 100 µs.
    headers: {
      'Cross-Origin-Opener-Policy': 'same-origin',
      'Cross-Origin-Embedder-Policy': 'require-corp',
    },
  });
}

export function urlOf(model: Model): string {
  return `/models/${model.name}/model.onnx`;
}

async function chromium(options: Options): Promise<Arena> {
  const tab = await openBenchTab();
  const enter = async (engine: Page.Engine, model: Model): Promise<Contestant> => ({
    variant: await tab.call('enter', engine, urlOf(model), model.inputs, options.reproducible),
    outputs: () => tab.call('outputs', engine),
    bestOf: (runs) => tab.call('bestOf', engine, runs),
    release: () => tab.call('release', engine),
  });
  return {
    title: `Chromium ${tab.version}, 1 thread, against onnxruntime-web`,
    twinfer: (model) => enter('twinfer', model),
    onnxruntime: (model) => enter('onnxruntime', model),
    close: tab.close,
  };
}

async function node(options: Options): Promise<Arena> {
  const twinfer = await import('twinfer');
  const ort = await import('onnxruntime-web');
  return {
    title: `Node ${process.versions.node}, 1 thread, against onnxruntime-web`,
    twinfer: ({ file, inputs }) => enterTwinfer(twinfer, file, inputs, options.reproducible),
    onnxruntime: ({ file, inputs }) =>
      enterOnnxruntime(ort, file, inputs, { provider: 'wasm', threads: 1 }),
  };
}

async function native(options: Options): Promise<Arena> {
  const ort = await import('onnxruntime-node');
  const { threads } = options;
  return {
    title: `Native, ${threads === 1 ? '1 thread' : `${threads} threads`}, against onnxruntime-node`,
    twinfer: (model) => enterCli(model, options),
    onnxruntime: ({ file, inputs }) =>
      enterOnnxruntime(ort, file, inputs, { provider: 'cpu', threads }),
  };
}

export const ARENAS: Record<Target, (options: Options) => Promise<Arena>> = {
  chromium,
  node,
  native,
};
