import { runJobs } from './jobs.js';

Object.assign(globalThis, { runJobs: () => runJobs(location.origin, '/hub/') });
