// Runs aarch64 programs under qemu, with a clock that counts instructions.
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { temporaryFolder } from '../temporary_folder.ts';

export const CORES = {
  'cortex-a72': { part: '0xd08', features: 'fp asimd crc32 cpuid' },
  'cortex-a76': {
    part: '0xd0b',
    features: 'fp asimd crc32 atomics fphp asimdhp cpuid asimdrdm asimddp',
  },
};
export type Core = keyof typeof CORES;

/** Gives what the program prints, as JSON. A millisecond of its clock is a million instructions. */
export type Emulator = <Report>(program: string, ...args: string[]) => Promise<Report>;

/** onnxruntime chooses its kernels from /proc/cpuinfo, which would otherwise be the host's. */
function cpuInfo(core: Core): string {
  const { part, features } = CORES[core];
  const fields = {
    Features: features,
    'CPU implementer': '0x41',
    'CPU architecture': '8',
    'CPU variant': '0x0',
    'CPU part': part,
    'CPU revision': '0',
  };
  const lines = Object.entries(fields).map(([name, value]) => `${name}\t: ${value}\n`);
  return [0, 1].map((index) => `processor\t: ${index}\n${lines.join('')}\n`).join('');
}

export function emulate(core: Core): Emulator {
  const root = temporaryFolder();
  mkdirSync(path.join(root, 'proc'));
  writeFileSync(path.join(root, 'proc/cpuinfo'), cpuInfo(core));
  symlinkSync('/usr/aarch64-linux-gnu/lib', path.join(root, 'lib'));
  const source = fileURLToPath(new URL('./instruction_clock.c', import.meta.url));
  const plugin = path.join(root, 'clock.so');
  execFileSync('cc', ['-O2', '-shared', '-fPIC', source, '-o', plugin]);
  return async <Report>(...command: string[]) => {
    const words = ['-cpu', core, '-L', root, '-plugin', plugin, ...command];
    const { stdout } = await promisify(execFile)('qemu-aarch64', words, { maxBuffer: Infinity });
    return JSON.parse(stdout) as Report;
  };
}
