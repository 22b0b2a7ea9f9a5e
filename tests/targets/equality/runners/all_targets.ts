import { modernNode } from '../../../web/support/modern_node.ts';
import { chromiumTarget } from './chromium.ts';
import { AARCH64_CLI, cliTarget, NATIVE_CLI } from './cli.ts';
import { firefoxTarget } from './firefox.ts';
import { javascriptCoreTarget } from './javascriptcore.ts';
import { nodeTarget } from './node.ts';
import { pythonTarget } from './python.ts';
import type { Target } from './target.ts';

function native(isa: string): Target {
  return cliTarget({ name: `native ${isa}`, cli: NATIVE_CLI, isa });
}

function emulatedAarch64(isa: string): Target {
  const qemu = { program: 'qemu-aarch64', cpu: 'cortex-a76' };
  return cliTarget({ name: `aarch64 ${isa} under qemu`, cli: AARCH64_CLI, qemu, isa });
}

/** The CLI must find what a CPU can run by itself. qemu faults on anything else. */
function emulatedCpu(architecture: 'x86_64' | 'aarch64', cpu: string, chooses: string): Target {
  const target = cliTarget({
    name: `${architecture} on qemu's ${cpu}`,
    cli: architecture === 'aarch64' ? AARCH64_CLI : NATIVE_CLI,
    qemu: { program: `qemu-${architecture}`, cpu },
    chooses,
  });
  const isBuilt = architecture === 'aarch64' || process.arch === 'x64';
  const skipReason = isBuilt ? target.skipReason : 'only an x86-64 machine builds for x86-64';
  return { ...target, threadCounts: [1], skipReason };
}

/** Each build of the engine, whether or not this machine can run it. They can run models under `folder`. */
export function allTargets(folder: string): Target[] {
  return [
    native('avx512-vnni'),
    native('avx512'),
    native('avx-vnni'),
    native('avx2'),
    native('neon-i8mm'),
    native('neon-dot'),
    native('neon'),
    native('neon-a55'),
    native('neon-a53'),
    native('portable'),
    nodeTarget("Node's addon", process.execPath, ['fused', 'unfused'], 'native'),
    pythonTarget(),
    nodeTarget('wasm in Node', process.execPath, ['unfused']),
    nodeTarget('wasm in a Node with relaxed SIMD', modernNode(), ['fused', 'unfused']),
    chromiumTarget(folder),
    emulatedAarch64('neon-dot'),
    { ...emulatedAarch64('neon-a55'), arithmetics: ['fused'], threadCounts: [2] },
    emulatedAarch64('portable'),
    emulatedCpu('x86_64', 'qemu64', 'portable'),
    emulatedCpu('x86_64', 'Haswell', 'avx2'),
    emulatedCpu('aarch64', 'cortex-a53', 'neon-a53'),
    emulatedCpu('aarch64', 'max', 'neon-i8mm'),
  ];
}

/** The wasm build again, in the JavaScript engines other than V8. */
export function otherEngines(folder: string): Target[] {
  return [firefoxTarget(folder), javascriptCoreTarget()];
}
