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
      const end = offset + into.length;
      if (end > bytes.length) throw new Error('its buffer was transferred or has shrunk');
      into.set(bytes.subarray(offset, end));
    },
  };
}
