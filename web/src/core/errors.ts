/** The engine's codes, from engine/core/error.h, and 'internal' for a trap or a lost worker. */
export type ErrorCode =
  | 'invalid_argument'
  | 'invalid_model'
  | 'unsupported'
  | 'invalid_input'
  | 'io'
  | 'limit_exceeded'
  | 'out_of_memory'
  | 'cancelled'
  | 'queue_full'
  | 'busy'
  | 'internal';

export type CodedError = Error & { code: ErrorCode };

/** Until its stack is read, V8 keeps each frame's receiver, and through that a whole engine. */
function withoutFrames<Thrown>(error: Thrown): Thrown {
  if (error instanceof Error) Reflect.set(error, 'stack', error.stack);
  return error;
}

export function codedError(code: ErrorCode, message: string, options?: ErrorOptions): CodedError {
  const Kind = code === 'invalid_argument' ? TypeError : Error;
  withoutFrames(options?.cause);
  return Object.assign(withoutFrames(new Kind(message, options)), { code });
}

export function invalidArgument(message: string): Error {
  return codedError('invalid_argument', message);
}

export function messageOf(error: unknown): string {
  return (error as Partial<Error> | undefined)?.message ?? String(error);
}

/** An error that gives the place, and then what `cause` says. */
export function errorAt(place: string, code: ErrorCode, cause: unknown): Error {
  return codedError(code, `${place}: ${messageOf(cause)}`, { cause });
}

/** Gives a code to what the runtime itself has thrown. */
export function withCode(error: unknown): CodedError {
  if (error instanceof Error && typeof (error as Partial<CodedError>).code === 'string') {
    return error as CodedError;
  }
  // The only exception that can leave wasm is a bad_alloc, from the copying of an argument.
  if (kindOf(error) === 'WebAssembly.Exception')
    return codedError('out_of_memory', 'out of memory');
  if (error instanceof RangeError) {
    return codedError('out_of_memory', 'out of memory', { cause: error });
  }
  return codedError('internal', `twinfer has failed: ${messageOf(error)}`, { cause: error });
}

/** Named as fetch and Node name theirs, so that code which passes over aborts knows it. */
export function cancellation(what: string, signal: AbortSignal | undefined): Error {
  const cause = signal?.aborted ? { cause: signal.reason as unknown } : undefined;
  const error = codedError('cancelled', `${what} was cancelled`, cause);
  return Object.assign(error, { name: 'AbortError' });
}

/** Such as "Float32Array", "Array" or "Null". Unlike instanceof, it works across realms. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** A number as it is, and anything else by its kind. */
export function shown(value: unknown): string {
  return typeof value === 'number' ? String(value) : kindOf(value);
}
