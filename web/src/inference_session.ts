import type { Arithmetic, TensorDescription } from './bindings.ts';
import { readCreateArguments } from './create_arguments.ts';
import { EngineSession } from './engine_session.ts';
import { fillFetch, readFeeds, readFetches } from './run_arguments.ts';
import type { Tensor, TensorLike } from './tensor.ts';
import { RUN_TRACED, type TracedRun } from './trace.ts';

export declare namespace InferenceSession {
  type FeedsType = Readonly<Record<string, TensorLike>>;
  /** Output names, or an object that gives each wanted output null or a tensor to fill. */
  type FetchesType = readonly string[] | Readonly<Record<string, Tensor | null>>;
  type ReturnType = Readonly<Record<string, Tensor>>;
  type OnnxValueMapType = ReturnType;

  interface SessionOptions {
    /** Use unfused arithmetic, whose bits are the same on every target. */
    reproducible?: boolean;
    /** 'reference' runs the plain implementations alone. Any other name runs the tuned ones. */
    executionProviders?: readonly (string | { readonly name: string; [option: string]: unknown })[];
    /** onnxruntime's other options are accepted, and have no effect. */
    [option: string]: unknown;
  }

  /** onnxruntime's run options are accepted, and have no effect. */
  type RunOptions = Readonly<Record<string, unknown>>;

  interface ValueMetadata {
    readonly name: string;
    readonly isTensor: true;
    readonly type: Tensor.Type;
    /** A dimension that may vary is its name, or '' if it has none. */
    readonly shape: readonly (number | string)[];
  }
  type TensorValueMetadata = ValueMetadata;
}

function metadataOf(description: TensorDescription): InferenceSession.ValueMetadata {
  return { ...description, isTensor: true };
}

/** A loaded model. A call that fails rejects with an Error that has a `code`, and spoils nothing. */
export class InferenceSession {
  /** The inputs that a run needs, in the file's order. */
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  /** How a multiply-add rounds. Every target gives the same bits in the same arithmetic. */
  readonly arithmetic: Arithmetic;
  private readonly engine: EngineSession;

  private constructor(engine: EngineSession) {
    const { inputs, outputs, arithmetic } = engine.description;
    this.inputNames = inputs.map(({ name }) => name);
    this.outputNames = outputs.map(({ name }) => name);
    this.inputMetadata = inputs.map(metadataOf);
    this.outputMetadata = outputs.map(metadataOf);
    this.arithmetic = arithmetic;
    this.engine = engine;
  }

  /** Loads an ONNX file from a URL, from a path in Node, or from its bytes. */
  static create(
    model: string | URL | ArrayBufferLike | Uint8Array,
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

  /** Computes every output, or those in `fetches`. The feeds are left as they are. */
  run(
    feeds: InferenceSession.FeedsType,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  run(
    feeds: InferenceSession.FeedsType,
    fetches: InferenceSession.FetchesType,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  async run(feeds: unknown, fetchesOrOptions?: unknown): Promise<InferenceSession.ReturnType> {
    return (await this.execute(feeds, fetchesOrOptions, false)).outputs;
  }

  /** Frees the model's memory for other sessions. Outputs stay valid. */
  release(): Promise<void> {
    this.engine.release();
    return Promise.resolve();
  }

  /** @internal */
  [RUN_TRACED](feeds: unknown, fetches: unknown): Promise<TracedRun> {
    return this.execute(feeds, fetches, true);
  }

  private execute(feeds: unknown, fetchesOrOptions: unknown, traced: boolean): Promise<TracedRun> {
    return new Promise((resolve) => {
      const inputs = readFeeds(feeds);
      const fetches = readFetches(fetchesOrOptions, this.outputNames);
      const { outputs, steps } = this.engine.run(inputs, [...fetches.keys()], traced);
      const results = Object.entries(outputs).map(([name, output]) => {
        const target = fetches.get(name);
        return [name, target ? fillFetch(name, target, output) : output] as const;
      });
      resolve({ outputs: Object.fromEntries(results), steps });
    });
  }
}
