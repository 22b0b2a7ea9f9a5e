// The packages of tools/package.json. They are installed when first asked for.
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { callSetup } from '../web/setup_script.ts';

function installedModules(): string {
  const manifest = fileURLToPath(new URL('./tools', import.meta.url));
  return path.join(callSetup('npm_environment', manifest), 'node_modules');
}

export function toolCommand(name: string): string {
  return path.join(installedModules(), '.bin', name);
}

export function requireTool(name: string): unknown {
  return createRequire(installedModules())(name);
}
