// The script of the quantizer's worker.
import { parentPort } from '#host';

import { serve } from '../channel.ts';
import { Workshop } from './workshop.ts';

serve(parentPort(), new Workshop());
