// The script of the quantizer's worker.
import { parentPort } from '#host';

import { serve } from '../worker/link.ts';
import { QuantizerService } from './quantizer_service.ts';

serve(parentPort(), new QuantizerService());
