/** A tensor on its way to or from an engine. */
export interface NamedBytes {
  name: string;
  onnxType: number;
  dims: readonly number[];
  bytes: Uint8Array;
  /** The engine is to hold this input under this number. */
  holdAs?: number;
}

/** A copy that the caller can no longer change, nor lose to a message. */
export function withOwnBytes(tensor: NamedBytes): NamedBytes {
  return { ...tensor, dims: [...tensor.dims], bytes: tensor.bytes.slice() };
}
