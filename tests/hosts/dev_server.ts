import { spawn } from 'node:child_process';
import { once } from 'node:events';

import type { Server } from '../../harness/server.ts';
import { USER_ENVIRONMENT } from './app_folder.ts';

/** Runs a command that prints its address once it is listening. */
export function startDevServer(folder: string, command: string, args: string[]): Promise<Server> {
  const child = spawn(command, args, { cwd: folder, env: USER_ENVIRONMENT });
  const ended = once(child, 'exit');
  const close = async () => {
    child.kill();
    await ended;
  };
  return new Promise((resolve, reject) => {
    let printed = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text: Buffer) => {
        printed += String(text);
        const [origin] = /http:\/\/127\.0\.0\.1:\d+(?=[/\n])/.exec(printed) ?? [];
        if (origin !== undefined) resolve({ origin, close });
      });
    }
    ended.then(() => reject(new Error(`${command} ended:\n${printed}`)), reject);
  });
}
