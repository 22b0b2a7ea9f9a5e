// The script of the app's own worker, and of its service worker.
import { infer, type Task } from './inference.js';

addEventListener('message', async ({ data, ports }: MessageEvent<Task>) => {
  ports[0]?.postMessage(await infer(data).catch(String));
});
