// The npm package as a target, in a page of headless Firefox.
import path from 'node:path';

import { serveTab } from '../../../../harness/chromium.ts';
import { ISOLATION_HEADERS } from '../../../../harness/headers.ts';
import { findFirefox, openInFirefox } from '../../../hosts/firefox.ts';
import { packageJob } from './package_job.ts';
import { skipUnlessFull, type Target } from './target.ts';
import { readAnswer, writeJob } from './text_jobs.ts';

function start(folder: string) {
  return openInFirefox((documents) =>
    serveTab({
      script: new URL('./text_session.ts', import.meta.url),
      folders: { '/models': folder },
      documents,
      headers: ISOLATION_HEADERS,
    }),
  );
}

/** It can run the models under `folder`. */
export function firefoxTarget(folder: string): Target {
  let started: ReturnType<typeof start> | undefined;
  return {
    name: 'wasm in Firefox',
    arithmetics: ['fused', 'unfused'],
    threadCounts: [1, 3],
    skipReason: skipUnlessFull('Firefox', findFirefox()),
    async run(run) {
      const page = await (started ??= start(folder));
      const url = `/models/${path.relative(folder, run.testCase.model)}`;
      const job = JSON.stringify(writeJob(packageJob(run, url)));
      const call = `import('/script.js').then(({ answerJob }) => answerJob(${job}))`;
      return readAnswer((await page.evaluate(call)) as string);
    },
    async close() {
      await (await started)?.close();
    },
  };
}
