/**
 * The bytes of a model or of its external data, which the engine reads piece by piece. Its
 * functions fail by throwing, unless it has a `Failure` for them to return.
 */
export interface ByteSource<Failure = never> {
  readonly size: number;
  read(offset: number, into: Uint8Array): Failure | void;
  close?(): void;
  /** Opens a file in the same folder, which needs no closing. */
  openBeside?: (location: string) => ByteSource<Failure> | Failure;
}

/** A file in memory. In blocks it can be filled as it arrives, and be larger than any one array. */
export interface Blocks {
  size: number;
  /** Of each but the last. */
  blockSize: number;
  blocks: Uint8Array[];
}

export function asOneBlock(bytes: Uint8Array): Blocks {
  return { size: bytes.length, blockSize: bytes.length, blocks: [bytes] };
}

export function sourceOfBlocks({ size, blockSize, blocks }: Blocks): ByteSource {
  return {
    size,
    read(offset, into) {
      for (let done = 0; done < into.length;) {
        const block = blocks[Math.floor((offset + done) / blockSize)];
        const start = (offset + done) % blockSize;
        const count = Math.min(into.length - done, blockSize - start);
        if (!block || start + count > block.length) {
          throw new Error('its buffer was transferred or has shrunk');
        }
        into.set(block.subarray(start, start + count), done);
        done += count;
      }
    },
  };
}
