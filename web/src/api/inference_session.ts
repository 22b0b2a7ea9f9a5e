import { replacesNativeRuntime } from '#host';

import type { Handle } from '../client/handle.ts';
import { Lifetime } from '../client/lifetime.ts';
import { checkModel, loadSession, type OpenSession } from '../client/load_session.ts';
import { ASYNC_DISPOSE, DISPOSE } from '../core/disposal.ts';
import type * as reports from '../core/reports.ts';
import type { Tensor } from '../core/tensor.ts';
import { INSTRUCTION_SET, RUN_TRACED, type TracedRun } from '../core/trace.ts';
import type { SessionAnswers, SessionQuestion, TensorDescription } from '../engine/engine.ts';
import { createBindings, type Bindings } from './bindings.ts';
import { readCreateArguments } from './create_arguments.ts';
import { HeldTensors } from './held_tensors.ts';
import { runOn } from './queued_run.ts';
import type * as run from './run_arguments.ts';
import { readRunArguments, withoutExtraFeeds } from './run_arguments.ts';
import { bytesOfInputs, tensorsOfOutputs } from './tensor_bytes.ts';

/** A URL, a path in Node, or the file's contents. */
export type FileType = string | URL | Blob | ArrayBufferLike | Uint8Array;

export declare namespace InferenceSession {
  type FeedsType = run.Feeds;
  type FetchesType = run.Fetches;
  type ReturnType = run.Outputs;
  type RunOptions = run.RunOptions;
  type OnnxValueMapType = ReturnType;
  type NullableOnnxValueMapType = Readonly<Record<string, Tensor | null>>;
  type ExecutionProviderName = string;
  interface ExecutionProviderOption {
    readonly name: string;
    [option: string]: unknown;
  }
  type ExecutionProviderConfig = ExecutionProviderName | ExecutionProviderOption;

  interface SessionOptions {
    /** Use unfused arithmetic, whose bits are the same on every target. */
    reproducible?: boolean;
    /** Multiply in float16. It is fast in the addon from ARMv8.2 on, and slow elsewhere. */
    half?: boolean;
    /** Makes random operators draw the same numbers in the session's nth run, on every target. */
    seed?: number;
    /** 'wasm' passes over Node's addon, and 'reference' runs the reference implementations alone. */
    executionProviders?: readonly ExecutionProviderConfig[];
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
    /** Threads for one run, where memory can be shared. The default is the cores; in wasm, up to 4. */
    intraOpNumThreads?: number;
    /** Whether to run on another thread. A page and the addon do by default, for most models. */
    worker?: boolean;
    /** Cancels the download and the load. */
    signal?: AbortSignal;
    onProgress?: (progress: Progress) => void;
    /** onnxruntime's other options are accepted, and have no effect. */
    [option: string]: unknown;
  }

  interface ValueMetadata {
    readonly name: string;
    /** False of a sequence or a map, which cannot be fed or fetched. */
    readonly isTensor: boolean;
    readonly type: Tensor.Type;
    /** A dimension that may vary is its name, or '' if it has none. */
    readonly shape: readonly (number | string)[];
  }
  type TensorValueMetadata = ValueMetadata;
  type Progress = reports.Progress;
  type MemoryUse = reports.MemoryUse;
  type ModelMetadata = reports.ModelMetadata;
  type NodeAssignment = reports.NodeAssignment;
  type UnsupportedNode = reports.UnsupportedNode;
}

export type InferenceSessionFactory = Pick<typeof InferenceSession, 'create'>;

function metadataOf(description: TensorDescription): InferenceSession.ValueMetadata {
  return { ...description, shape: description.shape ?? [] };
}

/** A loaded model. A call that fails rejects with an Error that has a `code`, and spoils nothing. */
export class InferenceSession {
  /** The inputs that a run needs, in the file's order. */
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly modelMetadata: Readonly<InferenceSession.ModelMetadata>;
  /** How a multiply-add rounds. Every target gives the same bits in the same arithmetic. */
  readonly arithmetic: reports.Arithmetic;
  /** The most threads that a run uses. Their number changes no result. */
  readonly threads: number;
  /** Whether it runs in a worker or on the addon's threads, rather than on the caller's. */
  readonly worker: boolean;
  /** 'native' is Node's addon. */
  readonly engine: 'native' | 'wasm';
  /** @internal */
  readonly [INSTRUCTION_SET]: string;

  private readonly lifetime: Lifetime<Handle>;
  /** A caller may sort or change the public list. */
  private readonly ownOutputNames: readonly string[];

  /** Undefined unless feeds of other names are dropped, as onnxruntime-node drops them. */
  private readonly feedNames: ReadonlySet<string> | undefined;

  /** Undefined under a memory limit, which one run's leavings must not use up for the next. */
  private readonly held: HeldTensors | undefined;

  private constructor({ handle, description, threads, isNative }: OpenSession, mayHold: boolean) {
    const { inputs, outputs, metadata, arithmetic, instructionSet } = description;
    this.inputNames = inputs.map(({ name }) => name);
    this.outputNames = outputs.map(({ name }) => name);
    this.inputMetadata = inputs.map(metadataOf);
    this.outputMetadata = outputs.map(metadataOf);
    this.modelMetadata = { ...metadata, properties: new Map(metadata.properties) };
    this.arithmetic = arithmetic;
    this.threads = threads;
    this.worker = description.isOffLoop ?? handle.link.isRemote;
    this.engine = isNative ? 'native' : 'wasm';
    this.feedNames = replacesNativeRuntime() ? new Set(description.names) : undefined;
    this[INSTRUCTION_SET] = instructionSet;
    this.lifetime = new Lifetime(this, handle, 'the session is released');
    this.ownOutputNames = [...this.outputNames];
    this.held = mayHold ? new HeldTensors(description) : undefined;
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
    const request = readCreateArguments(model, rest);
    return new InferenceSession(await loadSession(request), request.settings.memoryLimit === 0);
  }

  /** Lists all that keeps a model from running. It needs no external data. */
  static async check(
    model: FileType,
    options?: InferenceSession.SessionOptions,
  ): Promise<InferenceSession.UnsupportedNode[]> {
    return checkModel(readCreateArguments(model, [options]));
  }

  /** Queues a run for every output, or those in `fetches`. The feeds are copied at once. */
  async run(
    feeds: InferenceSession.FeedsType,
    ...rest: run.AfterFeeds
  ): Promise<InferenceSession.ReturnType> {
    const kept = this.feedNames ? withoutExtraFeeds(feeds, this.feedNames) : feeds;
    return runOn(this.lifetime, readRunArguments([kept, ...rest], this.ownOutputNames), this.held);
  }

  /** Tensors that stay inside the engine from one run to the next. */
  async createBindings(): Promise<Bindings> {
    return createBindings(this, this.lifetime, this.ownOutputNames);
  }

  async memory(): Promise<InferenceSession.MemoryUse> {
    return this.ask('memory');
  }

  async assignments(): Promise<InferenceSession.NodeAssignment[]> {
    return this.ask('assignments');
  }

  /** Records the time of each node, in the runs that are asked for from now on. */
  startProfiling(): void {
    // Only a full memory can refuse this, and then the next run says so.
    this.ask('startTrace').catch(() => undefined);
  }

  /** Stops recording, and gives what has run so far as JSON for chrome://tracing or Perfetto. */
  async endProfiling(): Promise<string> {
    return (await this.ask('endTrace')).json;
  }

  /** Refuses new runs, waits for the rest, and frees the model and its bindings. */
  release(): Promise<void> {
    return this.lifetime.release();
  }

  [DISPOSE](): void {
    void this.release();
  }

  [ASYNC_DISPOSE](): Promise<void> {
    return this.release();
  }

  /** @internal */
  async [RUN_TRACED](feeds: unknown, wanted: unknown): Promise<TracedRun> {
    const { inputs, fetches } = readRunArguments([feeds, wanted], this.ownOutputNames);
    const { id, link } = this.lifetime.get();
    const { outputs, steps } = await link.call('runTraced', {
      id,
      inputs: bytesOfInputs(inputs, link.isRemote),
      fetches: fetches && [...fetches.keys()],
    });
    return { outputs: tensorsOfOutputs(outputs, fetches), steps };
  }

  private ask<Question extends SessionQuestion>(question: Question) {
    const { id, link } = this.lifetime.get();
    return link.call('ask', { id, question }) as Promise<SessionAnswers[Question]>;
  }
}
