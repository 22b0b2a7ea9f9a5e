// The lists beside this file are what users may rely on. A release may add to them, with
// `npx vitest run tests/public_api --update`, but a line that goes or changes is a break.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { CLI } from '../native/cli/cli.ts';
import { declarationsOf } from './declarations.ts';
import { typesOf } from './types.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

function expectListed(lines: string[], file: string) {
  return expect(lines.join('\n') + '\n').toMatchFileSnapshot(file);
}

test('C', () => expectListed(declarationsOf(ROOT, 'engine/api/c/twinfer.h'), 'c.txt'));

test('C++', () => expectListed(declarationsOf(ROOT, 'engine/api/twinfer.h'), 'cpp.txt'));

test('JavaScript', () =>
  expectListed(typesOf(`${ROOT}dist/types/esm/web/src/index.d.ts`), 'javascript.txt'));

test('the command line', () => {
  const help = (...words: string[]) => String(execFileSync(CLI, [...words, '--help']));
  const firstWords = (text: string, pattern: RegExp) =>
    [...text.matchAll(pattern)].map(([, word]) => word!);
  const commands = firstWords(help().split(/commands:/i)[1]!, /^ {2}([a-z]+) {2,}/gm);
  const lines = commands.flatMap((command) =>
    firstWords(help(command), /^ {2}(-[-\w,]+)/gm).map((option) => `${command} ${option}`),
  );
  return expectListed(lines.sort(), 'cli.txt');
});
