import type { InferenceSession } from 'twinfer';

import type { Tensors } from '../harness/case_folder.ts';

export type Engine = 'twinfer' | 'onnxruntime';

export type Rival = 'OpenVINO' | 'MNN';

/** All but the first four are for twinfer alone. */
export interface Settings {
  threads: number;
  /** Whether twinfer and onnxruntime race natively through Python, as the rivals must. */
  peers: boolean;
  /** The further engines of a native race. */
  rivals: Rival[];
  half: boolean;
  reproducible: boolean;
  winograd: boolean;
  /** In wasm. Undefined leaves it to twinfer. */
  worker: boolean | undefined;
  /** Natively. */
  isa: string | undefined;
}

export type Memory = Omit<InferenceSession.MemoryUse, 'peakLiveBytes'>;

/** One engine, with one model loaded and its inputs at hand. */
export interface Contestant {
  /** What tells this engine's variants apart, such as "avx2, fused". */
  variant: string;
  outputs(): Promise<Tensors>;
  /** Runs at least once, for about so many milliseconds, and gives the least time of a run. */
  bestIn(milliseconds: number): Promise<number>;
  /** twinfer's account of what it holds after a run. */
  memory(): Promise<Memory>;
  release(): Promise<void>;
}

export function requireThreads(engine: Engine, wanted: number, got: number): void {
  if (got !== wanted) throw new Error(`${engine} was asked for ${wanted} threads, and has ${got}`);
}
