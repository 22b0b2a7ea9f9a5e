import type { PlainTensor } from '../tests/cases/npy.ts';

export type Tensors = Record<string, PlainTensor>;

/** One engine, with one model loaded and its inputs at hand. */
export interface Contestant {
  /** What tells this engine's variants apart, such as "avx2, fused". */
  variant: string;
  outputs(): Promise<Tensors>;
  /** The least time, in milliseconds, that one of so many runs takes. */
  bestOf(runs: number): Promise<number>;
  release(): Promise<void>;
}
