// Firefox 153 can deadlock in a worker's `new Worker` while WebDriver is attached, whatever the
// script. So nothing drives it: its page asks the test's server for each expression.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { findProgram } from '../../harness/programs.ts';
import type { Documents, Server } from '../../harness/server.ts';
import { startDeadEndProxy } from './dead_end_proxy.ts';
import { POLLING_PAGE, PollingPage } from './polling_page.ts';

export interface FirefoxPage {
  /** The value must be one that JSON can hold. */
  evaluate(expression: string): Promise<unknown>;
  /** Closes its server too. */
  close(): Promise<void>;
}

/** The browser that TWINFER_FIREFOX names, or else one on PATH. */
export function findFirefox(): string | undefined {
  return process.env.TWINFER_FIREFOX ?? findProgram('firefox-esr', 'firefox');
}

async function createProfile(proxy: URL): Promise<string> {
  const preferences = {
    'network.proxy.type': 1,
    'network.proxy.http': proxy.hostname,
    'network.proxy.http_port': Number(proxy.port),
    'network.proxy.ssl': proxy.hostname,
    'network.proxy.ssl_port': Number(proxy.port),
    'network.proxy.failover_direct': false,
    'network.proxy.allow_bypass': false,
    'network.dns.disabled': true,
  };
  const lines = Object.entries(preferences).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  const folder = await mkdtemp(path.join(tmpdir(), 'twinfer-firefox-'));
  await writeFile(path.join(folder, 'user.js'), lines);
  return folder;
}

/**
 * Opens an empty page in a headless Firefox that can reach nothing but loopback. The server that
 * `serveWith` starts must serve the documents that it is given, beside its own.
 */
export async function openInFirefox(
  serveWith: (documents: Documents) => Promise<Server>,
): Promise<FirefoxPage> {
  const page = new PollingPage();
  const server = await serveWith(page.documents);
  const proxy = await startDeadEndProxy();
  const profile = await createProfile(new URL(proxy.server));
  const flags = ['--headless', '--no-remote', '--profile', profile, server.origin + POLLING_PAGE];
  const firefox = spawn(findFirefox() ?? 'firefox', flags, { stdio: 'ignore' });
  await once(firefox, 'spawn');
  const exited = once(firefox, 'exit');
  const fail = () => Promise.reject(new Error('Firefox has exited'));
  return {
    evaluate: (expression) => Promise.race([page.evaluate(expression), exited.then(fail)]),
    async close() {
      firefox.kill('SIGKILL');
      await Promise.all([exited, server.close(), proxy.close()]);
      await rm(profile, { recursive: true, maxRetries: 5 });
    },
  };
}
