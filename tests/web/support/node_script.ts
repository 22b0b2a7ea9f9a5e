import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** Runs a module in a Node of its own, which must exit by itself. It can import "twinfer". */
export function runScript(source: string, cwd = ROOT): Promise<{ stdout: string; stderr: string }> {
  return promisify(execFile)(process.execPath, ['--input-type=module', '--eval', source], { cwd });
}
