import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { build } from 'esbuild';

import type { Reply } from './node_process.ts';
import type { Host, ScriptHost } from './script_host.ts';

// Inside the package, where the libraries' names resolve.
const BUNDLE = fileURLToPath(new URL('../../build/bench/node_process.mjs', import.meta.url));

function openScriptHost(): Promise<ScriptHost> {
  const child = fork(BUNDLE, {
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const exit = once(child, 'exit');
  async function call(name: string, ...args: unknown[]) {
    child.send({ name, args });
    const death = exit.then(() => [{ error: `Node ended in the middle of ${name}` }]);
    const [reply] = (await Promise.race([once(child, 'message'), death])) as [Reply];
    if ('error' in reply) throw new Error(reply.error);
    return reply.value;
  }
  async function close() {
    child.kill();
    await exit;
  }
  const scriptHost = { call: call as ScriptHost['call'], close, pid: child.pid };
  return Promise.race([once(child, 'message'), exit]).then(() => scriptHost);
}

/** A number from Linux's /proc/PID/status. */
export function processStatus({ pid }: ScriptHost, field: 'Threads' | 'VmHWM'): number {
  const status = readFileSync(`/proc/${String(pid)}/status`, 'utf8');
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(status)?.[1]);
}

/** Its stages are plain Node: a TypeScript loader would add to every import's time and memory. */
export async function openNode(onnxruntime: string): Promise<Host> {
  await build({
    entryPoints: [fileURLToPath(new URL('./node_process.ts', import.meta.url))],
    outfile: BUNDLE,
    bundle: true,
    format: 'esm',
    packages: 'external',
  });
  return {
    title: `Node ${parseInt(process.versions.node)}, ${onnxruntime === 'onnxruntime-node' ? 'addon' : 'wasm'}`,
    libraries: { twinfer: 'twinfer', onnxruntime },
    locate: (file) => file,
    openScriptHost,
    close: () => Promise.resolve(),
  };
}
