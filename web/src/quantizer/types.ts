// What users of the quantizer's module see.
import type { InferenceSession } from '../api/inference_session.ts';

// Each in the order of its enum in engine/quantize/choices.h.
export const CHOICES = {
  mode: ['automatic', 'static_int8', 'dynamic_int8', 'weights_4bit'],
  schema: ['asymmetric', 'symmetric', 'symmetric_with_uint8', 'power_of_two'],
  calibration: ['least_squared_error', 'min_max', 'kl_divergence'],
} as const;

/** The feeds of one run each. One is copied before the next is asked for. */
export type Samples =
  Iterable<InferenceSession.FeedsType> | AsyncIterable<InferenceSession.FeedsType>;

export interface QuantizeProgress {
  /** 'download' and 'load' count bytes, and 'calibrate' samples. Later stages' names may change. */
  stage: string;
  loaded: number;
  /** Undefined where it is not known, as for samples that are not in an array. */
  total: number | undefined;
}

export interface CalibrateOptions {
  externalData?: InferenceSession.SessionOptions['externalData'];
  /** Stops the work at once, wherever it is. */
  signal?: AbortSignal;
  onProgress?: (progress: QuantizeProgress) => void;
}

export interface QuantizeOptions extends CalibrateOptions {
  samples?: Samples;
  /** From `calibrate`, or from `twinfer calibrate`. It stands in for the samples' statistics. */
  profile?: string;
  /** 'dynamic_int8' and 'weights_4bit' need neither samples nor a profile. */
  mode?: (typeof CHOICES.mode)[number];
  /** How a fixed scale maps an activation to 8 bits. */
  schema?: (typeof CHOICES.schema)[number];
  /** How a range is chosen from a histogram. */
  calibration?: (typeof CHOICES.calibration)[number];
  /** For 'weights_4bit', the weights that share a scale: a power of two from 16 to 256. */
  blockSize?: number;
  /** Operators that stay float, such as 'Conv'. */
  floatOperators?: readonly string[];
  /** Nodes that stay float. */
  floatNodes?: readonly string[];
  /** The least signal-to-noise ratio that any output may have on the samples, in decibels. */
  minSnrDb?: number;
  /** False gives every layer the mode's form, even one that is fragile or spoils the outputs. */
  widen?: boolean;
  /** Resolves with a model whose verdict is 'poor', instead of rejecting. */
  allowPoor?: boolean;
}

export interface QuantizedLayer {
  /** As in the source model. */
  node: string;
  op: string;
  /** 'static int8', 'dynamic int8', 'int8 weights', '8-bit weights', '4-bit weights' or 'float'. */
  form: string;
  /** Of its output against float, if it alone were quantized. Infinity if there is no error. */
  snrDb: number;
  /** Why it is float, or wider than its mode's form. Otherwise ''. */
  reason: string;
}

/** An output against the float model's, on the samples. */
export interface OutputError {
  name: string;
  /** If it joins several tensors, such as boxes and scores, that of the worst. */
  snrDb: number;
  /** Of scores, the share of rows whose best class is the same. Of integers, that of elements. */
  top1Agreement?: number;
  /** Of scores, in nats for each row. */
  klDivergence?: number;
}

export interface QuantizationReport {
  /** 'unmeasured' without samples, and 'poor' only with `allowPoor`. */
  verdict: 'unmeasured' | 'good' | 'fair' | 'poor';
  /** The verdict and its grounds, in one plain sentence. */
  summary: string;
  measuredSamples: number;
  /** Empty without samples. */
  outputs: OutputError[];
  /** Of one sample, on the quantizer's one thread. Absent without samples. */
  speed?: { floatMs: number; quantizedMs: number };
  /** Worst first. */
  layers: QuantizedLayer[];
  /** With external data. */
  sourceBytes: number;
  quantizedBytes: number;
  /** Of the worst output against float. Absent without samples. */
  outputSnrDb?: number;
}

export interface QuantizedModel {
  /** One ONNX file, with the same bytes on every target. */
  model: Uint8Array<ArrayBuffer>;
  report: QuantizationReport;
}

export interface ModelOutline {
  /** In the file, before any pass. The most used is first. */
  operators: { op: string; nodes: number }[];
  /** The elements of all constants. */
  parameters: number;
}

export interface MemoryPlan {
  /** Each is a node, or several that were fused. `shape` is that of its first output. */
  steps: { node: string; op: string; shape: string }[];
  /** Parts of the arena, and the steps that hold them. Views and results made in place share one. */
  blocks: { offset: number; bytes: number; firstStep: number; lastStep: number }[];
}
