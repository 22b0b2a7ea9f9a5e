// The CLI's own code for photos, recordings, boxes and pictures, in a module that holds no engine.
import glue from '#glue';

import { errorAt } from '../core/errors.ts';
import { checked, type Outcome } from '../engine/module.ts';
import { codeOfFailure, compile, forgetCompiled } from '../wasm/compiled_modules.ts';
import { instantiate, type Glue } from '../wasm/wasm_instance.ts';
import type { Media } from './types.ts';

/** What web/embind/media.cc gives JavaScript. */
type MediaModule = {
  [Name in keyof Media]: (...given: Parameters<Media[Name]>) => Outcome<ReturnType<Media[Name]>>;
};

async function start(): Promise<MediaModule> {
  // A bundler may make this a bare path.
  const built = String(new URL('./twinfer-media.wasm', import.meta.url));
  const file = new URL(built, (globalThis as { location?: Location }).location?.href).href;
  try {
    // web/build.ts gives this entry the module's own glue.
    return (await instantiate(glue as unknown as Glue<MediaModule>, await compile(file))).exports;
  } catch (error) {
    forgetCompiled(file);
    throw errorAt(`cannot start ${file}`, codeOfFailure(error), error);
  }
}

/** Downloads the module. Its functions run on the caller's thread. */
export async function loadMedia(): Promise<Media> {
  const wasm = await start();
  return {
    modelHints: (properties) => checked(wasm.modelHints([...properties])),
    describeInput: (input) => checked(wasm.describeInput(input)),
    imageInput: (photo, input, options) => checked(wasm.imageInput(photo, input, options)),
    recordingInput: (samples, input, options) =>
      checked(wasm.recordingInput(samples, input, options)),
    describeOutputs: (outputs, placement) => checked(wasm.describeOutputs(outputs, placement)),
    detect: (outputs, photo, options) => checked(wasm.detect(outputs, photo, options)),
    picture: (output, placement, options) => checked(wasm.picture(output, placement, options)),
    overlay: (output, photo, options) => checked(wasm.overlay(output, photo, options)),
    decodeCtc: (output, vocabulary, blank) => checked(wasm.decodeCtc(output, vocabulary, blank)),
    sound: (output, range) => checked(wasm.sound(output, range)),
  };
}
