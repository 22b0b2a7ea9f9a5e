import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

/** The path of a Node that has relaxed SIMD. It is installed if there is none. */
export function modernNode(): string {
  const setup = fileURLToPath(new URL('../../tools/setup.sh', import.meta.url));
  const script = 'source "$0" && modern_node';
  return execFileSync('bash', ['-c', script, setup], { encoding: 'utf8' }).trim();
}
