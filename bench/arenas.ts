// The places where a race is held, and who runs in each.
import { enterCli } from './cli_contestant.ts';
import { requireThreads, type Contestant, type Engine, type Settings } from './contestant.ts';
import { openChromium } from './hosts/chromium_host.ts';
import { openNode, processStatus } from './hosts/node_host.ts';
import type { Entry } from './hosts/script.ts';
import type { Host, ScriptHost } from './hosts/script_host.ts';
import type { Model } from './models.ts';

export const TARGETS = ['chromium', 'node', 'addon', 'native'] as const;
export type Target = (typeof TARGETS)[number];

export interface Arena {
  title: string;
  peer: string;
  enter(engine: Engine, model: Model, settings: Settings): Promise<Contestant>;
}

/** 200 ticks of a page's clock. */
const LEAST_WASM_TIMING_MS = 1;

export async function closing<Thing extends { close(): Promise<void> }, Result>(
  opening: Promise<Thing>,
  use: (thing: Thing) => Promise<Result>,
): Promise<Result> {
  const thing = await opening;
  try {
    return await use(thing);
  } finally {
    await thing.close();
  }
}

/** For the target "native", it holds the peer alone. */
export function openHost(target: Target, models: Model[]): Promise<Host> {
  if (target === 'chromium') return openChromium(models.map(({ file }) => file));
  return openNode(target === 'node' ? 'onnxruntime-web' : 'onnxruntime-node');
}

export function entryOf(host: Host, engine: Engine, model: Model, settings: Settings): Entry {
  const { threads, reproducible, half, winograd, worker } = settings;
  const library = host.libraries[engine];
  const executionProviders = [host.libraries.onnxruntime === 'onnxruntime-node' ? 'cpu' : 'wasm'];
  const options =
    engine === 'twinfer'
      ? { executionProviders, reproducible, half, winograd, worker }
      : { executionProviders, graphOptimizationLevel: 'all', logSeverityLevel: 3 };
  return {
    library,
    model: host.locate(model.file),
    inputs: model.inputs,
    options: { ...options, intraOpNumThreads: threads },
  };
}

function contestantOn(scriptHost: ScriptHost, id: number, variant: string, leastTimingMs: number) {
  return {
    variant,
    outputs: () => scriptHost.call('outputs', id),
    bestIn: (milliseconds) => scriptHost.call('bestIn', id, milliseconds, leastTimingMs),
    memory: () => scriptHost.call('memory', id),
    release: () => scriptHost.call('release', id),
  } satisfies Contestant;
}

function wasmArena(host: Host, scriptHost: ScriptHost): Arena {
  return {
    title: host.title,
    peer: 'onnxruntime-web',
    async enter(engine, model, settings) {
      const { id, threads } = await scriptHost.call(
        'enter',
        entryOf(host, engine, model, settings),
      );
      requireThreads(engine, settings.threads, threads);
      const variant = await scriptHost.call(engine === 'twinfer' ? 'kernels' : 'version', id);
      return contestantOn(scriptHost, id, variant, LEAST_WASM_TIMING_MS);
    },
  };
}

function nativeArena(host: Host, scriptHost: ScriptHost, isAddon: boolean): Arena {
  return {
    title: isAddon ? host.title : 'Native',
    peer: 'onnxruntime-node',
    async enter(engine, model, settings) {
      if (engine === 'twinfer' && !isAddon) return enterCli(model, settings);
      if (engine === 'twinfer') {
        const { id } = await scriptHost.call('enter', entryOf(host, engine, model, settings));
        return contestantOn(scriptHost, id, await scriptHost.call('kernels', id), 0);
      }
      // onnxruntime does not tell its threads, but Linux does. Its import may start others.
      const threadsNow = () =>
        process.platform === 'linux' ? processStatus(scriptHost, 'Threads') : undefined;
      const before = threadsNow();
      const { id } = await scriptHost.call('enter', entryOf(host, engine, model, settings));
      const after = threadsNow();
      if (before !== undefined && after !== undefined) {
        requireThreads(engine, settings.threads, Math.min(1 + after - before, settings.threads));
      }
      // The CLI times single runs, so the peer does too.
      return contestantOn(scriptHost, id, await scriptHost.call('version', id), 0);
    },
  };
}

export function withArena<Result>(
  target: Target,
  models: Model[],
  use: (arena: Arena) => Promise<Result>,
): Promise<Result> {
  const arenaOf = target === 'native' || target === 'addon' ? nativeArena : wasmArena;
  return closing(openHost(target, models), (host) =>
    closing(host.openScriptHost(), (scriptHost) =>
      use(arenaOf(host, scriptHost, target === 'addon')),
    ),
  );
}
