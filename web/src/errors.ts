/** The engine's codes: see engine/core/error.h. */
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
  | 'busy';

export function codedError(code: ErrorCode, message: string, options?: ErrorOptions): Error {
  const Kind = code === 'invalid_argument' ? TypeError : Error;
  return Object.assign(new Kind(message, options), { code });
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

/** Such as "Float32Array", "Array" or "Null". Unlike instanceof, it works across realms. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** A number as it is, and anything else by its kind. */
export function shown(value: unknown): string {
  return typeof value === 'number' ? String(value) : kindOf(value);
}
