// The npm package as a target, in a page of headless Chromium.
import path from 'node:path';

import { findChromium, openTab, type Tab } from '../../web/chromium.ts';
import { packageJob } from './package_job.ts';
import type * as PackageSession from './package_session.ts';
import type { Target } from './target.ts';

function findSkipReason(): string | undefined {
  if (process.env.TWINFER_FULL !== '1') return 'it runs in `npm run test:full`';
  return findChromium() === undefined ? 'Chromium is not installed' : undefined;
}

/** It can run the models under `folder`. */
export function chromiumTarget(folder: string): Target {
  let tab: Promise<Tab<typeof PackageSession>> | undefined;
  return {
    name: 'wasm in Chromium',
    arithmetics: ['fused', 'unfused'],
    threadCounts: [1],
    skipReason: findSkipReason(),
    async run(run) {
      tab ??= openTab({
        script: new URL('./package_session.ts', import.meta.url),
        folders: { '/models': folder },
      });
      const url = `/models/${path.relative(folder, run.testCase.model)}`;
      return (await tab).call('runJob', packageJob(run, url));
    },
    async close() {
      await (await tab)?.close();
    },
  };
}
