// Finds the addon for this machine. ./no_addon.ts stands for this file in a browser.
import { messageOf } from '../core/errors.ts';
import type { Engine } from '../engine/engine.ts';
import { packageFile } from '../host/node_package.ts';
import { AddonEngine } from './addon_engine.ts';
import type { AddonModule } from './addon_module.ts';

let opened: AddonModule | string | undefined;

function open(): AddonModule | string {
  const module = { exports: {} };
  try {
    // Unlike `require`, bundlers leave this alone.
    process.dlopen(module, packageFile(`twinfer-${process.platform}-${process.arch}.node`));
    return module.exports as AddonModule;
  } catch (error) {
    return messageOf(error);
  }
}

/** Undefined if it is there, and loads. */
export function whyNoAddon(): string | undefined {
  opened ??= open();
  return typeof opened === 'string' ? opened : undefined;
}

export function createAddonEngine(): Engine {
  return new AddonEngine(opened as AddonModule);
}
