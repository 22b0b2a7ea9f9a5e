// What the engine tells about itself. Users see these types.

export type Arithmetic = 'fused' | 'unfused' | 'half';

export interface MemoryUse {
  /** Weights that other sessions share count in each. */
  weightBytes: number;
  /** For the tensors between nodes. */
  arenaBytes: number;
  /** For use within nodes. */
  scratchBytes: number;
  /** The most that any run so far has had alive between nodes. */
  peakLiveBytes: number;
}

/** What a model's file says of itself. */
export interface ModelMetadata {
  producerName: string;
  producerVersion: string;
  domain: string;
  graphName: string;
  description: string;
  version: number;
  /** Of the author's choosing, such as an alphabet. */
  properties: ReadonlyMap<string, string>;
}

/** Where one node runs, after folding and fusing. */
export interface NodeAssignment {
  node: string;
  op: string;
  /** 'cpu', 'reference', or 'planner' for arithmetic on shapes, which no run repeats. */
  backend: string;
  /** Why each backend before that one declined it. */
  refusals: string[];
  /** It has no tuned kernel, and its tensors may be large. */
  isSlow: boolean;
}

/** A part of a model that cannot run. */
export interface UnsupportedNode {
  node: string;
  /** Or 'input', 'output' or 'initializer'. */
  op: string;
  reason: string;
}

export interface QueueCounters {
  /** Loaded now. */
  sessions: number;
  /** Runs that are waiting or under way now. */
  outstanding: number;
  /** Runs so far that found the queue full. */
  refused: number;
  succeeded: number;
  failed: number;
  cancelled: number;
}

export interface Progress {
  /** 'download' counts bytes that have arrived from URLs, and 'load' those the engine has read. */
  stage: 'download' | 'load';
  loaded: number;
  /** Undefined while a server has not said how much it will send. */
  total: number | undefined;
}
