/** 'plain' is SIMD128 alone. The others have relaxed SIMD, and that arithmetic. */
export type Kernels = 'plain' | 'fused' | 'unfused';

export type LiteModules = Record<Kernels, [withoutThreads: URL, withThreads: URL]>;
