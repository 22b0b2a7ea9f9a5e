import path from 'node:path';

import { CHECKOUT, type AppFolder } from './app_folder.ts';
import { startDevServer } from './dev_server.ts';

const VITE = path.join(CHECKOUT, 'node_modules/.bin/vite');

/** Builds the app's index.html into dist/, and gives the warnings. */
export async function buildWithVite(app: AppFolder): Promise<string> {
  return (await app.execute(VITE, ['build'])).stderr;
}

export function serveWithVite(app: AppFolder, headers: Record<string, string>) {
  app.write('headers.config.js', `export default ${JSON.stringify({ server: { headers } })}`);
  const args = ['--config', 'headers.config.js', '--host', '127.0.0.1', '--port', '0'];
  return startDevServer(app.folder, VITE, args);
}
