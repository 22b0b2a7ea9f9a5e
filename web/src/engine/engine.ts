// What the API needs of an engine, wherever that runs. Requests and results are plain data, so a
// message can carry them. The caller numbers its sessions and bindings, and says when to delete each.
import type { ElementType } from '../core/element_types.ts';
import type {
  Arithmetic,
  MemoryUse,
  ModelMetadata,
  NodeAssignment,
  QueueCounters,
  UnsupportedNode,
} from '../core/reports.ts';
import type { TracedStep } from '../core/trace.ts';
import type { Call } from '../worker/link.ts';
import type { ModelFiles } from './model_files.ts';
import type { NamedBytes } from './named_bytes.ts';
import type { SessionSettings } from './settings.ts';

export interface TensorDescription {
  name: string;
  type: ElementType;
  isTensor: boolean;
  /** Undefined if the file declares no rank. */
  shape: (number | string)[] | undefined;
}

export interface SessionDescription {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
  /** Of all inputs, outputs and initializers that a run can override. */
  names: string[];
  /** Whether an output may be a decoder's cache. */
  hasCaches: boolean;
  metadata: Omit<ModelMetadata, 'properties'> & { properties: [string, string][] };
  arithmetic: Arithmetic;
  instructionSet: string;
  /** Whether an engine on the caller's thread has threads of its own for the session's runs. */
  isOffLoop?: boolean;
}

export interface Admission {
  priority: number;
  /** How many runs may wait, from this one on. */
  maxQueued: number;
}

/** What a run's options say about stopping it. Any object may be given `terminate` later. */
export type Stopping = 'never' | 'maybe' | 'signal';

export interface EngineLoad {
  id: number;
  files: ModelFiles;
  settings: SessionSettings;
  /** The option of that name, if the caller has chosen. */
  worker: boolean | undefined;
  /** Whether to hand the files back, if the model's runs belong on the caller's thread. */
  mayDecline: boolean;
  /** If so, it hands them back in place of saying that something is unsupported. */
  isLite: boolean;
}

export interface Declined {
  files: ModelFiles;
  /** 'caller' is the caller's thread. */
  needs: 'caller' | 'whole module';
}

/** See web/bridge/held_tensors.h. */
export interface NewCaches {
  numbers: Float64Array;
  bytes: Uint8Array;
}

/** Which tensors a session keeps between runs. See ../api/held_tensors.ts. */
export interface Holding {
  dropped: number[];
  /** Pairs of an input's place among the `names`, and the number of the tensor for it. */
  fed: number[];
  /** Each output that is a cache is held under this number plus its place. Undefined holds none. */
  firstId: number | undefined;
}

export interface EngineRun extends Admission {
  /** Of a session, or of bindings. */
  id: number;
  inputs: NamedBytes[];
  /** Undefined asks for all that are not fed back. */
  fetches: string[] | undefined;
  holding: Holding | undefined;
  /** Undefined in a worker, where no run can settle before the caller's next event anyway. */
  stopping: Stopping | undefined;
}

export interface RunResult {
  /** All but the caches. */
  outputs: NamedBytes[];
  caches: NewCaches | undefined;
}

export interface EngineStatus {
  counters: QueueCounters[];
  memoryBytes: number;
}

/** What a session can be asked, with no argument. */
export interface SessionAnswers {
  memory: MemoryUse;
  assignments: NodeAssignment[];
  startTrace: undefined;
  endTrace: { json: string };
}

export type SessionQuestion = keyof SessionAnswers;

type Soon<Result> = Result | Promise<Result>;

export interface Engine {
  /** Resolves to how many threads are up, of so many, the engine's own included. */
  startThreads(count: number): Promise<number>;
  stopThreads(): Promise<void>;
  status(): EngineStatus;

  check(
    request: Pick<EngineLoad, 'files' | 'settings' | 'isLite'>,
  ): Soon<UnsupportedNode[] | Declined>;
  load(request: EngineLoad, call: Call): Soon<SessionDescription | Declined>;
  /** A session or bindings, if they were ever made. */
  delete(id: number): Promise<void>;

  run(request: EngineRun, call: Call): Promise<RunResult>;
  runTraced(request: Pick<EngineRun, 'id' | 'inputs' | 'fetches'>): {
    outputs: NamedBytes[];
    steps: TracedStep[];
  };
  ask(request: { id: number; question: SessionQuestion }): SessionAnswers[SessionQuestion];

  createBindings(request: { id: number; sessionId: number }): void;
  set(request: { id: number; inputs: NamedBytes[] }): void;
  get(request: { id: number; name: string }): NamedBytes;
  feedBack(request: { id: number; output: string; input: string }): void;
}
