import type { Bindings } from './bindings.ts';
import { readCreateArguments } from './create_arguments.ts';
import { ASYNC_DISPOSE, DISPOSE } from './disposal.ts';
import { EngineBindings } from './engine_bindings.ts';
import { checkModel, EngineSession } from './engine_session.ts';
import type * as watch from './load_watch.ts';
import type * as reports from './reports.ts';
import type { Tensor, TensorLike } from './tensor.ts';
import { INSTRUCTION_SET, RUN_TRACED, type TracedRun } from './trace.ts';
import type { TensorDescription } from './wasm_module.ts';

/** A URL, a path in Node, or the file's contents. */
export type FileType = string | URL | Blob | ArrayBufferLike | Uint8Array;

/** What may follow the feeds in a call of `run`. */
export type AfterFeeds =
  | [options?: InferenceSession.RunOptions]
  | [fetches: InferenceSession.FetchesType, options?: InferenceSession.RunOptions];

export declare namespace InferenceSession {
  type FeedsType = Readonly<Record<string, TensorLike>>;
  /** Output names, or an object that gives each wanted output null or a tensor to fill. */
  type FetchesType = readonly string[] | Readonly<Record<string, Tensor | null>>;
  type ReturnType = Readonly<Record<string, Tensor>>;
  type OnnxValueMapType = ReturnType;

  interface SessionOptions {
    /** Use unfused arithmetic, whose bits are the same on every target. */
    reproducible?: boolean;
    /** Makes random operators draw the same numbers in the session's nth run, on every target. */
    seed?: number;
    /** 'reference' runs the plain implementations alone. Any other name runs the tuned ones. */
    executionProviders?: readonly (string | { readonly name: string; [option: string]: unknown })[];
    /** Files of external data. `path` is the location that the model gives. */
    externalData?: readonly (string | { readonly path: string; readonly data: FileType })[];
    /** Calls `startProfiling` at once. */
    enableProfiling?: boolean;
    /** 'offset' packs the tensors between nodes in one arena, and 'blob' in separate buffers. */
    planner?: 'offset' | 'blob';
    /** Plans memory at load for free dimensions of this size, so shorter inputs never grow it. */
    maxSequenceLength?: number;
    /** False saves a second copy of the weights, in a model that lists initializers as inputs. */
    overridableInitializers?: boolean;
    /** False keeps 3x3 convolutions' weights at the file's size, at some speed. It changes bits. */
    winograd?: boolean;
    /** The most bytes that the session's graph, weights and tensors may take in the engine. */
    memoryLimit?: number;
    /** The most milliseconds that loading, and each run, may take once it has started. */
    timeLimit?: number;
    /** Threads for one run, where memory can be shared. The default is the cores, up to 4. */
    intraOpNumThreads?: number;
    /** Whether to run in a worker. A page does by default, unless the model is small or stateful. */
    worker?: boolean;
    /** Cancels the download and the load. */
    signal?: AbortSignal;
    onProgress?: (progress: Progress) => void;
    /** onnxruntime's other options are accepted, and have no effect. */
    [option: string]: unknown;
  }

  interface RunOptions {
    /** Among the runs that wait, higher goes first. The default is 0. */
    priority?: number;
    /** Cancels the run, whether it waits or is under way. */
    signal?: AbortSignal;
    /** True cancels every run that has this object for its options, even if it is set later. */
    terminate?: boolean;
    /** onnxruntime's other options are accepted, and have no effect. */
    [option: string]: unknown;
  }

  interface ValueMetadata {
    readonly name: string;
    readonly isTensor: true;
    readonly type: Tensor.Type;
    /** A dimension that may vary is its name, or '' if it has none. */
    readonly shape: readonly (number | string)[];
  }
  type TensorValueMetadata = ValueMetadata;
  type Progress = watch.Progress;
  type MemoryUse = reports.MemoryUse;
  type NodeAssignment = reports.NodeAssignment;
  type UnsupportedNode = reports.UnsupportedNode;
}

function metadataOf(description: TensorDescription): InferenceSession.ValueMetadata {
  return { ...description, shape: description.shape ?? [], isTensor: true };
}

/** A loaded model. A call that fails rejects with an Error that has a `code`, and spoils nothing. */
export class InferenceSession {
  /** The inputs that a run needs, in the file's order. */
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  /** How a multiply-add rounds. Every target gives the same bits in the same arithmetic. */
  readonly arithmetic: reports.Arithmetic;
  /** The most threads that a run uses. Their number changes no result. */
  readonly threads: number;
  /** Whether it runs in a worker, rather than on the caller's thread. */
  readonly worker: boolean;
  private readonly engine: EngineSession;

  private constructor(engine: EngineSession) {
    const { inputs, outputs, arithmetic, threads } = engine.description;
    this.inputNames = inputs.map(({ name }) => name);
    this.outputNames = outputs.map(({ name }) => name);
    this.inputMetadata = inputs.map(metadataOf);
    this.outputMetadata = outputs.map(metadataOf);
    this.arithmetic = arithmetic;
    this.threads = threads;
    this.worker = engine.isRemote;
    this.engine = engine;
  }

  /** Loads an ONNX file from a URL, from a path in Node, or from its bytes. */
  static create(
    model: FileType,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession>;
  static async create(model: unknown, ...rest: unknown[]): Promise<InferenceSession> {
    return new InferenceSession(await EngineSession.load(readCreateArguments(model, rest)));
  }

  /** Lists all that keeps a model from running. It needs no external data. */
  static async check(
    model: FileType,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession.UnsupportedNode[]> {
    return checkModel(readCreateArguments(model, [options]));
  }

  /** Queues a run for every output, or those in `fetches`. The feeds are copied at once. */
  run(
    feeds: InferenceSession.FeedsType,
    ...rest: AfterFeeds
  ): Promise<InferenceSession.ReturnType> {
    return this.engine.run([feeds, ...rest]);
  }

  /** Tensors that stay inside the engine from one run to the next. */
  async createBindings(): Promise<Bindings> {
    return EngineBindings.create(this.engine);
  }

  async memory(): Promise<InferenceSession.MemoryUse> {
    return this.engine.memory();
  }

  async assignments(): Promise<InferenceSession.NodeAssignment[]> {
    return this.engine.assignments();
  }

  /** Records the time of each node, in the runs that are asked for from now on. */
  startProfiling(): void {
    this.engine.startTrace();
  }

  /** Stops recording, and gives what has run so far as JSON for chrome://tracing or Perfetto. */
  async endProfiling(): Promise<string> {
    return this.engine.endTrace();
  }

  /** Refuses new runs, waits for the rest, and frees the model and its bindings. */
  release(): Promise<void> {
    return this.engine.release();
  }

  [DISPOSE](): void {
    void this.release();
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.release();
  }

  /** @internal */
  get [INSTRUCTION_SET](): string {
    return this.engine.description.instructionSet;
  }

  /** @internal */
  [RUN_TRACED](feeds: unknown, fetches: unknown): Promise<TracedRun> {
    return this.engine.runTraced([feeds, fetches]);
  }
}
