/** A tensor on its way to or from an engine. */
export interface NamedBytes {
  name: string;
  onnxType: number;
  dims: readonly number[];
  bytes: Uint8Array;
  /** Of an input: the engine holds it under this number, and the other fields are empty. */
  held?: number;
  /** The engine is to hold this input, or now holds this output, under this number. */
  holdAs?: number;
  /** Of an output: `bytes` has only the tokens that it adds. See ../core/unread_elements.ts. */
  growth?: { earlierId: number; first: number; count: number; tokens: number };
}

/** A copy that the caller can no longer change, nor lose to a message. */
export function withOwnBytes(tensor: NamedBytes): NamedBytes {
  return { ...tensor, dims: [...tensor.dims], bytes: tensor.bytes.slice() };
}
