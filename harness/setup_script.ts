import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const SETUP = fileURLToPath(new URL('../tools/setup.sh', import.meta.url));

/** Calls a function of tools/setup.sh, and gives the path that it prints. */
export function callSetup(name: string, ...args: string[]): string {
  const words = ['-c', 'source "$0" && "$@"', SETUP, name, ...args];
  return execFileSync('bash', words, { encoding: 'utf8' }).trim();
}
