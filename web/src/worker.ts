// The script of every worker. Its first call makes it an engine, or a helper thread of one.
import { parentPort } from '#host';

import { serve } from './channel.ts';
import { Engine } from './engine.ts';
import { help } from './threads.ts';

serve(parentPort(), Object.assign(new Engine(), { help }));
