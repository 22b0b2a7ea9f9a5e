// The packages of tools/package.json. They are installed when first asked for.
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { callSetup } from '../../harness/setup_script.ts';

export function toolCommand(name: string): string {
  const manifest = fileURLToPath(new URL('./tools', import.meta.url));
  return path.join(callSetup('npm_environment', manifest), 'node_modules', '.bin', name);
}
