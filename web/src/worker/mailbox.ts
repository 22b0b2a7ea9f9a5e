// Hands a small message to a thread that is polling for it. A posted message has to wake that thread,
// which can take longer than a small model's run.

/** A state above zero is one more than the posted messages that a polling receiver has had. */
const [CLOSED, FULL] = [0, -1];
const [STATE, LETTERS] = [0, 1];
const HEADER_BYTES = 8;
const MOST_LETTERS = 4096;
const MOST_BYTES = 64 * 1024;

/** Stands in the message's JSON for an array of bytes. */
interface BytesAt {
  bytesAt: [start: number, end: number];
}

export function createMailboxMemory(): SharedArrayBuffer {
  return new SharedArrayBuffer(HEADER_BYTES + 2 * MOST_LETTERS + MOST_BYTES);
}

/** One end of a mailbox, which carries messages one way. They never overtake posted ones. */
export class Mailbox {
  private readonly header: Int32Array;
  private readonly letters: Uint16Array;
  private readonly bytes: Uint8Array;
  private ticket = 1;

  constructor(memory: SharedArrayBuffer) {
    this.header = new Int32Array(memory, 0, 2);
    this.letters = new Uint16Array(memory, HEADER_BYTES, MOST_LETTERS);
    this.bytes = new Uint8Array(memory, HEADER_BYTES + 2 * MOST_LETTERS);
  }

  /** Each end calls this for every message that goes by post instead. */
  countPosted(): void {
    this.ticket = (this.ticket % 2 ** 30) + 1;
  }

  /** False if nobody is polling, or the message is not small and plain. */
  offer(message: unknown): boolean {
    const { header, ticket } = this;
    if (Atomics.load(header, STATE) !== ticket) return false;
    const fits = this.write(message);
    return Atomics.compareExchange(header, STATE, ticket, fits ? FULL : CLOSED) === ticket && fits;
  }

  /** Polls for at most so long. Undefined if no message came. */
  take(milliseconds: number): unknown {
    const { header, ticket } = this;
    const deadline = performance.now() + milliseconds;
    Atomics.store(header, STATE, ticket);
    while (Atomics.load(header, STATE) === ticket && performance.now() < deadline);
    return Atomics.exchange(header, STATE, CLOSED) === FULL ? this.read() : undefined;
  }

  private write(message: unknown): boolean {
    let end = 0;
    let fits = true;
    const text = JSON.stringify(message, (_, value: unknown) => {
      if (value instanceof Uint8Array) {
        const start = end;
        end += value.length;
        if ((fits &&= end <= MOST_BYTES)) this.bytes.set(value, start);
        return { bytesAt: [start, end] } satisfies BytesAt;
      }
      fits &&= isPlain(value);
      return fits ? value : undefined;
    });
    if (!fits || text.length > MOST_LETTERS) return false;
    for (let index = 0; index < text.length; index++) this.letters[index] = text.charCodeAt(index);
    this.header[LETTERS] = text.length;
    return true;
  }

  private read(): unknown {
    const codes = this.letters.subarray(0, this.header[LETTERS]);
    const text = String.fromCharCode.apply(undefined, codes as unknown as number[]);
    return this.withBytes(JSON.parse(text));
  }

  private withBytes(value: unknown): unknown {
    if (typeof value !== 'object' || value === null) return value;
    if ('bytesAt' in value) return this.bytes.slice(...(value as BytesAt).bytesAt);
    const parts = value as Record<string, unknown>;
    for (const key of Object.keys(parts)) parts[key] = this.withBytes(parts[key]);
    return parts;
  }
}

/** Whether JSON keeps it, but for an undefined in an array, which becomes null. */
function isPlain(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  return Array.isArray(value) || (value.constructor === Object && !('bytesAt' in value));
}
