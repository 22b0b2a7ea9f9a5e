// What javascriptcore.ts runs in jsc.
import './javascriptcore_globals.ts';

import { answerJob } from './text_session.ts';

declare function readline(): string;
declare function print(line: string): void;

for (let line = readline(); line !== ''; line = readline()) print(await answerJob(line));
