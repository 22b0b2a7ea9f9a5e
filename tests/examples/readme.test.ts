import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { expect, test } from 'vitest';

import { runScript } from '../web/support/node_script.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const README = readFileSync(`${ROOT}README.md`, 'utf8');
const COMMAND = /^build\/native\/twinfer run .*/m.exec(README)![0];

test("the README's command runs", () => {
  expect(String(execSync(COMMAND, { cwd: ROOT }))).toMatch(/probabilities +float32 +\[1,10\]/);
});

test("the README's script gives the command's bits for its blank image", async () => {
  const { stdout } = await runScript(/```js\n([^`]*)```/.exec(README)![1]!);
  const blank = JSON.stringify([[Array(8).fill(Array(8).fill(0))]]);
  const line = `echo '${blank}' | ${COMMAND.replace(/--input.*/, '--input /dev/stdin --reproducible')}`;
  expect(String(execSync(line, { cwd: ROOT }))).toContain(/[\da-f]{16}$/.exec(stdout.trim())![0]);
});
