// Containers' quotas, read from copies of the files that Linux gives.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';

import { expect, test } from 'vitest';

import { quotaCores } from '../../../web/src/host/node_cores.ts';
import { scratchFolder } from '../support/scratch_folder.ts';

const scratch = scratchFolder();
const VERSION_1 = '5:cpuset:/pinned\n4:cpu,cpuacct:/docker/f00\n0::/';
const ofVersion1 = (quota: string) => ({
  'cpu/cpu.cfs_quota_us': quota,
  'cpu/cpu.cfs_period_us': '100000',
});

test.for<[string, Record<string, string>, number]>([
  ['0::/', { 'cpu.max': '250000 100000' }, 2],
  ['0::/', { 'cpu.max': '10000 100000' }, 1],
  ['0::/', { 'cpu.max': 'max 100000' }, Infinity],
  ['0::/', {}, Infinity],
  ['0::/a:b/app', { 'a:b/cpu.max': '100000 50000', 'a:b/app/cpu.max': '400000 100000' }, 2],
  [VERSION_1, ofVersion1('300000'), 3],
  [VERSION_1, ofVersion1('-1'), Infinity],
])('the groups %j with %j allow %d cores', ([groups, files, cores]) => {
  const root = mkdtempSync(path.join(scratch, 'root'));
  for (const [name, text] of Object.entries({ ...files, '../../../proc/self/cgroup': groups })) {
    const file = path.join(root, 'sys/fs/cgroup', name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, `${text}\n`);
  }
  expect(quotaCores(root)).toBe(cores);
});
