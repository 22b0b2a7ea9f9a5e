import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { build } from 'esbuild';
import { beforeAll } from 'vitest';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

/** A user's shell has nothing of the `npm test` and Vitest that these tests run in. */
export const USER_ENVIRONMENT: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(NODE_ENV$|NODE_PATH$|VITEST|npm_package_|npm_config_(local_prefix|ignore_scripts)$)/.test(
          name,
        ),
    ),
  ),
  NO_COLOR: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_update_notifier: 'false',
};

interface Settings {
  variables?: NodeJS.ProcessEnv;
  /** Milliseconds after which the command is taken to hang, and is ended. */
  timeout?: number;
}

/** A user's project, outside the checkout. It lasts while the calling suite runs. */
export class AppFolder {
  folder!: string;

  constructor() {
    beforeAll(() => {
      this.folder = mkdtempSync(path.join(tmpdir(), 'twinfer-app-'));
      this.write('package.json', '{ "type": "module" }');
      return () => rmSync(this.folder, { recursive: true });
    });
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  write(name: string, content: string | Uint8Array): void {
    writeFileSync(this.path(name), content);
  }

  /** Copies a folder's TypeScript files to src/ as JavaScript, with their imports as they are. */
  async copyScripts(from: URL): Promise<void> {
    const entryPoints = readdirSync(from).map((name) => fileURLToPath(new URL(name, from)));
    await build({ entryPoints, outdir: this.path('src') });
  }

  /** Rejects with all that the command printed, unless it succeeds. */
  async execute(command: string, args: string[], { variables, timeout = 100_000 }: Settings = {}) {
    const env = { ...USER_ENVIRONMENT, ...variables };
    const options = { cwd: this.folder, env, timeout, maxBuffer: Infinity };
    return promisify(execFile)(command, args, options).catch(
      (error: Error & { stdout: string }) => {
        throw new Error(error.message + error.stdout);
      },
    );
  }

  /** Packs the checkout's dist/, and gives the tarball's path. */
  async pack(): Promise<string> {
    const { stdout } = await this.execute('npm', [
      'pack',
      '--silent',
      '--ignore-scripts',
      CHECKOUT,
    ]);
    return this.path(stdout.trim());
  }

  async installTarball(): Promise<void> {
    await this.execute('npm', ['install', '--offline', await this.pack()]);
  }
}
