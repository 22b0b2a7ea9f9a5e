import { createRequire } from 'node:module';

import type * as Twinfer from 'twinfer';

const require = createRequire(import.meta.url);

/** Another copy of the package, which has started nothing yet and has its own `env`. */
export function freshPackage(): typeof Twinfer {
  const file = require.resolve('twinfer');
  delete require.cache[file];
  return require(file) as typeof Twinfer;
}
