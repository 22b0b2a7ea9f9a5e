// The elements of an output that its caller has not looked at, and so cannot have changed. Fed back,
// they need not travel to an engine that still holds them.

/** Each head is `count` tokens of `earlier` from `first` on, then `tokens` of `bytes`, then zeros. */
interface Growth {
  bytes: Uint8Array;
  tokens: number;
  earlier: Growth | undefined;
  first: number;
  count: number;
  /** The tokens that it keeps alive, with all before it. */
  retained: number;
}

export class UnreadElements {
  /** How often they have been fed. */
  feeds = 0;
  /** True once the caller has them, or has disposed of them. */
  isGone = false;
  readonly dims: readonly number[];
  readonly byteLength: number;
  private readonly isCache: boolean;
  private growth: Growth;

  /** Only a cache, of [batch, heads, tokens, features], may come from an earlier one. */
  constructor(
    dims: readonly number[],
    bytes: Uint8Array,
    isCache: boolean,
    from?: { earlier: UnreadElements; first: number; count: number; tokens: number },
  ) {
    this.dims = [...dims];
    this.isCache = isCache;
    const length = dims[2] ?? 0;
    if (!from) {
      this.byteLength = bytes.length;
      this.growth = whole(bytes, length);
      return;
    }
    const { earlier, first, count, tokens } = from;
    const retained = earlier.growth.retained + Math.max(tokens, 1);
    this.byteLength = (earlier.byteLength / (earlier.dims[2] as number)) * length;
    this.growth = { bytes, tokens, earlier: earlier.growth, first, count, retained };
    // A sliding window must let go of what has left it.
    if (retained > 2 * length) this.peek();
  }

  /** Later caches are made of these bytes, so they must not be changed or moved. */
  peek(): Uint8Array {
    if (this.growth.earlier) this.growth = whole(this.joined(), this.dims[2] as number);
    return this.growth.bytes;
  }

  /** Bytes for the caller to own. */
  take(): Uint8Array {
    if (this.growth.earlier) return this.joined();
    return this.isCache ? this.growth.bytes.slice() : this.growth.bytes;
  }

  private joined(): Uint8Array {
    const [batch, heads, length] = this.dims as [number, number, number];
    const all = new Uint8Array(this.byteLength);
    const row = all.length / (batch * heads * length);
    // The first `needed` tokens are still missing. They are those of `part` from `start` on.
    let [start, needed] = [0, length];
    for (let part: Growth | undefined = this.growth; part && needed > 0; part = part.earlier) {
      const from = Math.max(start, part.count);
      const size = (Math.min(start + needed, part.count + part.tokens) - from) * row;
      for (let head = 0; head < batch * heads && size > 0; head++) {
        const at = (head * part.tokens + from - part.count) * row;
        all.set(part.bytes.subarray(at, at + size), (head * length + from - start) * row);
      }
      needed = Math.min(needed, part.count - start);
      start += part.first;
    }
    return all;
  }
}

function whole(bytes: Uint8Array, tokens: number): Growth {
  return { bytes, tokens, earlier: undefined, first: 0, count: 0, retained: tokens };
}
