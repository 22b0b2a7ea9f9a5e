// The cores that this process may keep busy. Node 20 does not know of a container's quota.
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';

function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : '';
}

/** Version 2 writes "max" for no quota, and version 1 writes -1. */
function quotaIn(folder: string): number {
  const [quota, period] =
    textOf(`${folder}/cpu.max`).match(/\S+/g) ??
    ['quota', 'period'].map((part) => textOf(`${folder}/cpu.cfs_${part}_us`));
  // A thread for part of a core would have the kernel pause them all in every period.
  return Number(quota) > 0 ? Math.max(Math.floor(Number(quota) / Number(period)), 1) : Infinity;
}

/** The tightest quota on this process's control group and those above it. `root` stands for "/". */
export function quotaCores(root = ''): number {
  let least = Infinity;
  const groups = textOf(`${root}/proc/self/cgroup`).matchAll(/^\d+:([^:]*):(\/.*)$/gm);
  for (const [, controllers = '', own = ''] of groups) {
    if (controllers !== '' && !controllers.split(',').includes('cpu')) continue;
    const mount = `${root}/sys/fs/cgroup${controllers === '' ? '' : '/cpu'}`;
    // A container may have its own group at the top, under the name that the host gives it.
    for (let group = own, last; group !== last; last = group, group = path.posix.dirname(group)) {
      least = Math.min(least, quotaIn(mount + group));
    }
  }
  return least;
}

let quota: number | undefined;

export function usableCores(): number {
  return Math.min(availableParallelism(), (quota ??= quotaCores()));
}
