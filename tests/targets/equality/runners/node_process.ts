// The child process of node.ts. It answers each job with its results, or with an error's text.
import type { PackageJob } from './package_job.ts';
import { runJob } from './package_session.ts';

process.on('message', (job: PackageJob) => {
  void runJob(job)
    .catch((error: unknown) => String(error))
    .then((answer) => process.send?.(answer));
});
