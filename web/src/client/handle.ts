import type { Engine } from '../engine/engine.ts';
import type { Link } from '../worker/link.ts';

/** Something in an engine: a session, or bindings. */
export interface Handle {
  id: number;
  link: Link<Engine>;
  delete(): Promise<void>;
}

let lastId = 0;

export function createHandle(link: Link<Engine>, afterDeletion?: () => Promise<void>): Handle {
  const id = ++lastId;
  return {
    id,
    link,
    async delete() {
      // If the engine has failed there is nothing left to free.
      await link.call('delete', id).catch(() => undefined);
      await afterDeletion?.();
    },
  };
}
