// Starts the CLI as a user would, in a folder that each test has to itself.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { expect, test as plainTest } from 'vitest';

import { type PlainTensor, readNpy, writeNpy } from '../../../harness/npy.ts';
import { buildModel, type ModelDescription } from '../../../harness/onnx_builder.ts';

export const CLI =
  process.env.TWINFER_CLI ??
  fileURLToPath(new URL('../../../build/native/twinfer', import.meta.url));

/** Written by NumPy, Pillow, SciPy and ONNX; see write_files.py there. */
export const FILES = fileURLToPath(new URL('files', import.meta.url));
export const DIGITS = fileURLToPath(new URL('../../../examples/digits', import.meta.url));

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'twinfer-cli-'));

  path(name: string): string {
    return join(this.folder, name);
  }

  write(name: string, bytes: Uint8Array | string): void {
    writeFileSync(this.path(name), bytes);
  }

  writeModel(model: ModelDescription): void {
    this.write('model.onnx', buildModel(model));
  }

  writeTensor(name: string, tensor: PlainTensor): void {
    writeNpy(this.path(name), tensor);
  }

  read(name: string): Buffer {
    return readFileSync(this.path(name));
  }

  readTensor(name: string): PlainTensor {
    return readNpy(this.path(name));
  }

  list(name: string): string[] {
    return readdirSync(this.path(name)).sort();
  }

  /** Runs a line of bash, in which `twinfer` is the CLI, and $FILES and $DIGITS are those folders. */
  shell(line: string): Outcome {
    const { status, stdout, stderr, error } = spawnSync(
      'bash',
      ['-c', `twinfer() { "$0" "$@"; }; ${line}`, CLI],
      {
        cwd: this.folder,
        encoding: 'utf8',
        timeout: 60_000,
        env: { ...process.env, FILES, DIGITS },
      },
    );
    if (error) throw error;
    return { status, stdout, stderr };
  }

  /** The standard output of a line that must succeed. */
  output(line: string): string {
    const { status, stdout, stderr } = this.shell(line);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    return stdout;
  }

  json(line: string) {
    return JSON.parse(this.output(`${line} --json`));
  }

  /** The error of a line that must fail with one line on standard error, and no other output. */
  error(line: string): { message: string; code: string } {
    const { status, stdout, stderr } = this.shell(line);
    const form = /^twinfer: error: (.+) \[(\w+)\]\n$/;
    expect(stderr).toMatch(form);
    const [, message = '', code = ''] = form.exec(stderr) ?? [];
    expect({ status, stdout }).toEqual({ status: code === 'invalid_argument' ? 2 : 1, stdout: '' });
    return { message, code };
  }
}

export const test = plainTest.extend<{ cli: Workspace }>({
  // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern.
  cli: async ({}, use) => {
    const workspace = new Workspace();
    await use(workspace);
    rmSync(workspace.folder, { recursive: true });
  },
});
