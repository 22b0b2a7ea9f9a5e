/** A model's bytes, which the engine reads piece by piece. */
export interface ModelSource {
  readonly size: number;
  read(offset: number, into: Uint8Array): void;
  close?(): void;
}

export function sourceOfBytes(bytes: Uint8Array): ModelSource {
  return {
    size: bytes.length,
    read(offset, into) {
      const piece = bytes.subarray(offset, offset + into.length);
      if (piece.length < into.length) throw new Error('its buffer was transferred or has shrunk');
      into.set(piece);
    },
  };
}
