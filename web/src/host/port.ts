// A worker and its parent, as each sees the other. browser.ts and node.ts make them.

export interface Port {
  post(message: unknown, transfer: ArrayBuffer[]): void;
  listen(receive: (message: never) => void): void;
}

export interface WorkerPort extends Port {
  /** Its script did not load, or it has crashed or ended. */
  onFailure(fail: (reason: string) => void): void;
  /** Whether Node waits for it before exiting. */
  keepAlive(isNeeded: boolean): void;
  terminate(): Promise<unknown>;
}
