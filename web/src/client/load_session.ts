// Gets a model's files to an engine, which loads or checks it.
import type { Progress, UnsupportedNode } from '../core/reports.ts';
import type { Declined, SessionDescription } from '../engine/engine.ts';
import type { ExternalData, FileArgument, ModelFiles } from '../engine/model_files.ts';
import type { SessionSettings } from '../engine/settings.ts';
import { createHandle, type Handle } from './handle.ts';
import { watched, type LoadWatch } from './load_watch.ts';
import { fetchFiles } from './model_fetch.ts';
import { SharedEngine, type EngineChoice } from './shared_engine.ts';

export interface LoadRequest {
  model: FileArgument;
  externalData: ExternalData[];
  settings: Omit<SessionSettings, 'threads'>;
  enableProfiling: boolean;
  engineChoice: EngineChoice;
  signal: AbortSignal | undefined;
  onProgress: ((progress: Progress) => void) | undefined;
}

export interface OpenSession {
  handle: Handle;
  description: SessionDescription;
  threads: number;
  isNative: boolean;
}

/** Whether another thread reads the files, and so needs bytes that the caller cannot touch. */
function loadsElsewhere({ isNative, inWorker }: EngineChoice): boolean {
  return isNative || inWorker;
}

async function checkWatched(
  request: LoadRequest,
  watch: LoadWatch,
  fetched?: ModelFiles,
): Promise<UnsupportedNode[]> {
  const { engineChoice } = request;
  const engine = SharedEngine.enter(engineChoice, request.settings.reproducible);
  let answer;
  try {
    const [files, { link }] = await Promise.all([
      fetched ?? fetchFiles(request, loadsElsewhere(engineChoice), watch),
      engine.starting,
    ]);
    const settings = { ...request.settings, threads: 1 };
    answer = await link.call('check', { files, settings, isLite: engine.kind.isLite });
  } finally {
    void engine.leave();
  }
  if (Array.isArray(answer)) return answer;
  return checkWatched(
    { ...request, engineChoice: { ...engineChoice, needsWhole: true } },
    watch,
    answer.files,
  );
}

export function checkModel(request: LoadRequest): Promise<UnsupportedNode[]> {
  return watched(request, (watch) => checkWatched(request, watch));
}

/** The threads that the session gets. */
async function startThreads(engine: SharedEngine, { engineChoice }: LoadRequest): Promise<number> {
  const { link, hasThreads } = await engine.starting;
  if (!hasThreads) return 1;
  const starting = link.call('startThreads', engineChoice.threads);
  if (engineChoice.isCountChosen) return starting;
  starting.catch(() => undefined);
  return engineChoice.threads;
}

/** `fetched` are the files that an engine has handed back. */
async function loadWatched(
  request: LoadRequest,
  watch: LoadWatch,
  fetched?: ModelFiles,
  hasLoaded = false,
): Promise<OpenSession> {
  const { engineChoice, settings } = request;
  const engine = SharedEngine.enter(engineChoice, settings.reproducible);
  let handle: Handle | undefined;
  let declined: Declined;
  try {
    // The model downloads while the module compiles and the workers start.
    const [files, { link }, threads] = await Promise.all([
      fetched ?? fetchFiles(request, loadsElsewhere(engineChoice), watch),
      engine.starting,
      startThreads(engine, request),
    ]);
    handle = createHandle(link, engine.leave.bind(engine));
    const worker = engineChoice.isWorkerChosen ? engineChoice.inWorker : undefined;
    const mayDecline = link.isRemote && worker === undefined;
    const { isLite, isNative } = engine.kind;
    const load = {
      id: handle.id,
      files,
      settings: { ...settings, threads },
      worker,
      mayDecline,
      isLite,
    };
    const answer = await link.call('load', load, hasLoaded ? {} : watch);
    if (!('files' in answer)) {
      if (request.enableProfiling)
        await link.call('ask', { id: handle.id, question: 'startTrace' });
      return { handle, description: answer, threads, isNative };
    }
    declined = answer;
  } catch (error) {
    void (handle?.delete() ?? engine.leave());
    throw error;
  }
  // Only a loaded model shows its kind, and only a worker can load a large one without a stall.
  void handle.delete();
  const change =
    declined.needs === 'whole module' ? { needsWhole: true as const } : { inWorker: false };
  return loadWatched(
    { ...request, engineChoice: { ...engineChoice, ...change } },
    watch,
    declined.files,
    declined.needs === 'caller',
  );
}

export function loadSession(request: LoadRequest): Promise<OpenSession> {
  const load = (watch: LoadWatch) => loadWatched(request, watch);
  return watched(request, load, ({ handle }) => handle.delete());
}
