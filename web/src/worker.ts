// The script of every worker. Its first call makes it an engine, or a helper thread of one.
import { parentPort } from '#host';

import { help } from './wasm/threads.ts';
import { WasmEngine } from './wasm/wasm_engine.ts';
import { serve } from './worker/link.ts';

serve(parentPort(), Object.assign(new WasmEngine(), { help }));
