import { infer, type Outcome, type Task } from './inference.js';

export type Place = 'page' | 'worker' | 'service worker';

type Register = () => Promise<ServiceWorkerRegistration>;

function ask(other: Worker | ServiceWorker, task: Task): Promise<Outcome | string> {
  const { port1, port2 } = new MessageChannel();
  other.postMessage(task, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
    other.onerror = (event) => resolve(`the script failed: ${event.message}`);
  });
}

/** Gives the test `inferIn`. Bundlers differ in how a service worker's script is named. */
export function start(registerServiceWorker: Register): void {
  async function inferIn(place: Place, task: Task) {
    if (place === 'page') return infer(task).catch(String);
    if (place === 'worker') {
      return ask(new Worker(new URL('./background.js', import.meta.url), { type: 'module' }), task);
    }
    const { installing, waiting, active } = await registerServiceWorker();
    return ask((installing ?? waiting ?? active)!, task);
  }
  Object.assign(globalThis, { inferIn });
}
