// One end of the connection between a worker and its parent. Messages arrive in the order sent.
import type { Port } from '../host/port.ts';
import { Mailbox } from './mailbox.ts';

/** Copying less is quicker than moving it. */
const LEAST_MOVED_BYTES = 16 * 1024;
const POLL_MILLISECONDS = 0.5;
const MOST_SKIPPED_POLLS = 100;

function largeBuffersIn(value: unknown, found: ArrayBuffer[] = []): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) {
    if (value.byteLength >= LEAST_MOVED_BYTES) found.push(value.buffer as ArrayBuffer);
  } else if (typeof value === 'object' && value !== null) {
    for (const part of Object.values(value)) largeBuffersIn(part, found);
  }
  return found;
}

export class Connection<Sent, Received> {
  /** When the event loop last turned to deliver a message. */
  lastPostAt = 0;
  private readonly port: Port;
  private readonly receive: (message: Received) => void;
  private inbox: Mailbox | undefined;
  private outbox: Mailbox | undefined;
  private pollsToSkip = 0;
  private backOff = 0;

  constructor(port: Port, receive: (message: Received) => void) {
    this.port = port;
    this.receive = receive;
    port.listen((message: Received) => {
      this.lastPostAt = performance.now();
      this.inbox?.countPosted();
      receive(message);
    });
  }

  /** Both ends must do this between the same two messages. */
  addMailboxes(inbox: SharedArrayBuffer, outbox: SharedArrayBuffer): void {
    this.inbox = new Mailbox(inbox);
    this.outbox = new Mailbox(outbox);
  }

  /** True if the other end was polling. Otherwise large arrays in the message are moved. */
  send(message: Sent): boolean {
    if (this.outbox?.offer(message)) return true;
    this.port.post(message, largeBuffersIn(message));
    this.outbox?.countPosted();
    return false;
  }

  /**
   * Receives one message at once, if it comes soon. Each poll in vain makes polls rarer: the other
   * end has long work, or pauses between calls, or is waiting for this very core.
   */
  poll(): void {
    if (!this.inbox || this.pollsToSkip-- > 0) return;
    const message = this.inbox.take(POLL_MILLISECONDS);
    if (message === undefined) {
      this.pollsToSkip = this.backOff = Math.min(2 * this.backOff + 1, MOST_SKIPPED_POLLS);
    } else {
      this.pollsToSkip = 0;
      this.backOff = Math.max(this.backOff - 1, 0);
      this.receive(message as Received);
    }
  }
}
