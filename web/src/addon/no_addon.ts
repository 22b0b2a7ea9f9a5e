// What a browser has in place of ./open_addon.ts.
import type { Engine } from '../engine/engine.ts';

export const whyNoAddon: () => string | undefined = () => 'this is not Node';

export function createAddonEngine(): Engine {
  throw new Error(whyNoAddon());
}
