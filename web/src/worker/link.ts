// Calls the methods of a service, on this thread or in a worker, in the order in which they are made.
import { startWorker, usableCores } from '#host';

import { codedError, withCode, type ErrorCode } from '../core/errors.ts';
import type { Port, WorkerPort } from '../host/port.ts';
import { Connection } from './connection.ts';
import { createMailboxMemory } from './mailbox.ts';

/** What passes between a caller and a method while it runs. */
export interface Call {
  isCancelled?: () => boolean;
  report?: (progress: never) => void;
}

type Method = (request: never, call: Call) => unknown;
type RequestOf<Called> = Called extends (request: infer Request, call: never) => unknown
  ? Request
  : never;
type ResultOf<Called> = Called extends Method ? Awaited<ReturnType<Called>> : never;

export interface Link<Service> {
  /** If so, large typed arrays in a request or result are moved, and the sender loses them. */
  readonly isRemote: boolean;
  /** Whether a call has failed in a way that may have spoiled the service. */
  readonly isBroken: boolean;
  /** Rejects only with an error that has a code. */
  call<Name extends keyof Service & string>(
    method: Name,
    request: RequestOf<Service[Name]>,
    call?: Call,
  ): Promise<ResultOf<Service[Name]>>;
  close(): Promise<unknown>;
}

/** Calls that were made together arrive together, so that runs among them go by priority. */
interface Batch {
  calls: [id: number, method: string, request: unknown][];
  cancelledIds: number[];
}

type Reply =
  | [id: number, kind: 'result' | 'progress', value: unknown]
  | [id: number, kind: 'error', value: [code: ErrorCode, message: string]];

/** The first reply, which no call asks for, says that the worker's script is running. */
const GREETING = 0;
type Greeting = [toWorker: SharedArrayBuffer, toParent: SharedArrayBuffer] | undefined;

/** A run's `terminate` flag has no event, so calls are asked this often. */
const WATCH_MILLISECONDS = 8;
/** After so long, the caller waits for a posted reply, so that its event loop turns. */
const TURN_MILLISECONDS = 8;

function invoke(service: object, method: string, request: unknown, call: Call): unknown {
  return (service as Record<string, Method>)[method]?.(request as never, call);
}

/** A method starts before `call` returns. */
export function localLink<Service extends object>(service: Service): Link<Service> {
  let open: Service | undefined = service;
  const link = {
    isRemote: false,
    isBroken: false,
    async call(method: string, request: unknown, call: Call = {}) {
      try {
        if (!open) throw new Error('it was closed');
        // Only stopping its threads is still safe, and they would otherwise keep its memory.
        if (link.isBroken && method !== 'stopThreads') throw new Error('its engine has trapped');
        return (await invoke(open, method, request, call)) as never;
      } catch (error) {
        const coded = withCode(error);
        link.isBroken ||= coded.code === 'internal';
        throw coded;
      }
    },
    // Whoever still has the link then keeps none of the service's memory.
    async close() {
      open = undefined;
    },
  };
  return link;
}

interface Pending {
  call: Call;
  resolve: (result: never) => void;
  reject: (error: Error) => void;
}

export class WorkerLink<Service> implements Link<Service> {
  readonly isRemote = true;
  isBroken = false;
  private readonly worker: WorkerPort;
  private readonly connection: Connection<Batch, Reply>;
  private readonly pending = new Map<number, Pending>();
  private readonly watched = new Map<number, () => boolean>();
  private unsent: Batch['calls'] = [];
  private lastId = GREETING;
  private isWatching = false;
  private ending: Error | undefined;

  private constructor(worker: WorkerPort) {
    this.worker = worker;
    this.connection = new Connection(worker, (reply: Reply) => {
      this.receive(reply);
    });
    worker.onFailure((reason) => void this.close(reason));
  }

  /** Rejects if the script cannot run. The worker keeps Node alive only while it has calls. */
  static async open<Service>(script: string): Promise<WorkerLink<Service>> {
    const link = new WorkerLink<Service>(startWorker(script));
    const greeting = (await link.expect(GREETING, {})) as Greeting;
    if (greeting) link.connection.addMailboxes(greeting[1], greeting[0]);
    return link;
  }

  call(method: string, request: unknown, call: Call = {}): Promise<never> {
    if (this.ending) return Promise.reject(this.ending);
    const id = ++this.lastId;
    if (call.isCancelled) this.watched.set(id, call.isCancelled);
    if (this.unsent.push([id, method, request]) === 1) void Promise.resolve().then(this.send);
    return this.expect(id, call);
  }

  /** Stops the worker wherever it is. */
  close(reason = 'it was closed'): Promise<unknown> {
    this.isBroken = true;
    this.ending ??= codedError('internal', `the worker has stopped: ${reason}`);
    for (const id of this.pending.keys()) this.settled(id)?.reject(this.ending);
    return this.worker.terminate();
  }

  private expect(id: number, call: Call): Promise<never> {
    this.worker.keepAlive(true);
    return new Promise((resolve, reject) => this.pending.set(id, { call, resolve, reject }));
  }

  private settled(id: number): Pending | undefined {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    this.watched.delete(id);
    if (this.pending.size === 0) this.worker.keepAlive(false);
    return pending;
  }

  private readonly send = (): void => {
    const batch: Batch = { calls: this.unsent, cancelledIds: [] };
    this.unsent = [];
    for (const [id, isCancelled] of this.watched) {
      if (isCancelled() && this.watched.delete(id)) batch.cancelledIds.push(id);
    }
    try {
      if (batch.calls.length + batch.cancelledIds.length > 0) this.exchange(batch);
    } catch (error) {
      for (const [id] of batch.calls) this.settled(id)?.reject(withCode(error));
    }
    if (this.watched.size === 0 || this.isWatching) return;
    this.isWatching = true;
    setTimeout(() => {
      this.isWatching = false;
      this.send();
    }, WATCH_MILLISECONDS);
  };

  /** A worker that was polling is in a loop of calls, and wide awake. */
  private exchange(batch: Batch): void {
    const mayHoldThread = performance.now() - this.connection.lastPostAt < TURN_MILLISECONDS;
    if (this.connection.send(batch) && mayHoldThread) this.connection.poll();
  }

  private receive([id, kind, value]: Reply): void {
    if (kind === 'error') {
      this.settled(id)?.reject(codedError(...value));
      if (value[0] === 'internal') void this.close(value[1]);
    } else if (kind === 'result') {
      this.settled(id)?.resolve(value as never);
    } else {
      this.pending.get(id)?.call.report?.(value as never);
    }
  }
}

/** The worker's side of a WorkerLink. */
export function serve(parent: Port, service: object): void {
  const cancelledIds = new Map<number, boolean>();
  const reply = (...message: Reply) => connection.send(message);
  const answer = async (id: number, method: string, request: unknown) => {
    const call: Call = {
      isCancelled: () => cancelledIds.get(id) === true,
      report: (progress) => {
        reply(id, 'progress', progress);
      },
    };
    try {
      reply(id, 'result', await invoke(service, method, request, call));
    } catch (error) {
      const { code, message } = withCode(error);
      reply(id, 'error', [code, message]);
    }
    cancelledIds.delete(id);
    if (cancelledIds.size === 0) connection.poll();
  };
  const connection: Connection<Reply, Batch> = new Connection(parent, (batch: Batch) => {
    for (const [id] of batch.calls) cancelledIds.set(id, false);
    for (const id of batch.cancelledIds) if (cancelledIds.has(id)) cancelledIds.set(id, true);
    for (const call of batch.calls) void answer(...call);
  });
  const greeting: Greeting =
    usableCores() > 1 ? [createMailboxMemory(), createMailboxMemory()] : undefined;
  reply(GREETING, 'result', greeting);
  if (greeting) connection.addMailboxes(...greeting);
}
