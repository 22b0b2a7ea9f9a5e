import { readFileSync } from 'node:fs';
import path from 'node:path';

import { CHECKOUT, type AppFolder } from '../hosts/app_folder.ts';

/** Runs the command of docs/migrating.md that begins with these words, on the packed tarball. */
export async function applyAlias(app: AppFolder, words: string, more = {}): Promise<void> {
  const manual = readFileSync(path.join(CHECKOUT, 'docs/migrating.md'), 'utf8');
  const command = manual.split(/```(?:sh)?\n/).find((block) => block.startsWith(words));
  if (command === undefined) throw new Error(`the manual has no command "${words}"`);
  const variables = { TWINFER: `file:${await app.pack()}`, npm_config_ignore_scripts: 'true' };
  await app.execute('bash', ['-ec', command], { variables: { ...variables, ...more } });
}
