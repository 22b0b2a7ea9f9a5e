/// <reference lib="esnext.disposable" preserve="true" />
// The keys of `using`. Where a runtime lacks them, compilers look for these registered ones.

export const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');
export const ASYNC_DISPOSE: typeof Symbol.asyncDispose =
  Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');
