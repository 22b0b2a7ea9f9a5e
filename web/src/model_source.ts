/** The bytes of a model or of its external data, which the engine reads piece by piece. */
export interface ModelSource {
  readonly size: number;
  read(offset: number, into: Uint8Array): void;
  close?(): void;
  /** Opens a file in the same folder, which needs no closing. */
  openBeside?: (location: string) => ModelSource;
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
