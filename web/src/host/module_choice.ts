/** Which of the engine's wasm modules to load. */
export interface ModuleChoice {
  /** 'plain' is SIMD128 alone. The others have relaxed SIMD, and that arithmetic. */
  kernels: 'plain' | 'fused' | 'unfused';
  /** It lacks the rare operators. */
  isLite: boolean;
  hasThreads: boolean;
}
