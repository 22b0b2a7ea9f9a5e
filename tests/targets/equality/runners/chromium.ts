// The npm package as a target, in a page of headless Chromium.
import path from 'node:path';

import { findChromium, openTab, type Tab } from '../../../../harness/chromium.ts';
import { ISOLATION_HEADERS } from '../../../../harness/headers.ts';
import { packageJob } from './package_job.ts';
import type * as PackageSession from './package_session.ts';
import { skipUnlessFull, type Target } from './target.ts';

/** It can run the models under `folder`. */
export function chromiumTarget(folder: string): Target {
  let tab: Promise<Tab<typeof PackageSession>> | undefined;
  return {
    name: 'wasm in Chromium',
    arithmetics: ['fused', 'unfused'],
    threadCounts: [1, 3],
    skipReason: skipUnlessFull('Chromium', findChromium()),
    async run(run) {
      tab ??= openTab({
        script: new URL('./package_session.ts', import.meta.url),
        folders: { '/models': folder },
        headers: ISOLATION_HEADERS,
      });
      const url = `/models/${path.relative(folder, run.testCase.model)}`;
      return (await tab).call('runJob', packageJob(run, url));
    },
    async close() {
      await (await tab)?.close();
    },
  };
}
