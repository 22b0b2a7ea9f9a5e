// Gives a job on a model a worker of its own, with the second wasm module. So a job holds up no
// session, an abort need not wait for it, and its memory returns to the system.
import { quantizerModule, quantizerScript } from '#host';

import { readModelArguments } from '../api/create_arguments.ts';
import { warnOfUnknown } from '../api/options.ts';
import { watched, type LoadWatch } from '../client/load_watch.ts';
import { fetchFiles } from '../client/model_fetch.ts';
import { errorAt } from '../core/errors.ts';
import type { ModelFiles } from '../engine/model_files.ts';
import { codeOfFailure, compile, forgetCompiled } from '../wasm/compiled_modules.ts';
import { WorkerLink, type Link } from '../worker/link.ts';
import type { QuantizerService } from './quantizer_service.ts';

export interface Job {
  link: Link<QuantizerService>;
  files: ModelFiles;
  watch: LoadWatch;
}

async function start(opening: Promise<Link<QuantizerService>>): Promise<Link<QuantizerService>> {
  const file = quantizerModule();
  try {
    const [link, module] = await Promise.all([opening, compile(file)]);
    await link.call('start', module);
    return link;
  } catch (error) {
    forgetCompiled(file);
    throw errorAt(`cannot start ${file}`, codeOfFailure(error), error);
  }
}

/** `name` is the calling function's, and `ownOptions` are those that it reads itself. */
export async function runJob<Result>(
  name: string,
  model: unknown,
  options: Record<string, unknown>,
  ownOptions: string[],
  work: (job: Job) => Promise<Result>,
): Promise<Result> {
  const request = readModelArguments(model, options);
  warnOfUnknown(`${name} option`, options, ['externalData', 'signal', 'onProgress', ...ownOptions]);
  let opening: Promise<Link<QuantizerService>> | undefined;
  try {
    return await watched({ ...request, what: `${name}()` }, async (watch) => {
      opening = WorkerLink.open(quantizerScript());
      const [link, files] = await Promise.all([start(opening), fetchFiles(request, true, watch)]);
      return work({ link, files, watch });
    });
  } finally {
    opening?.then((link) => link.close()).catch(() => undefined);
  }
}
