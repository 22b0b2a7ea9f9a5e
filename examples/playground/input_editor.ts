// Holds the open model's inputs, and lets the user draw, resize or replace them.
import type { InferenceSession, Tensor } from 'twinfer';

import { DigitPad } from './digit_pad.ts';
import { byId, element, problem } from './elements.ts';
import { guessFreeSizes, makeUpFeeds, type FreeSizes } from './made_up_inputs.ts';
import type { Model } from './model.ts';
import { Panel } from './panel.ts';
import { readFeeds, type Feeds } from './tensor_files.ts';
import { tensorViews } from './tensor_view.ts';

const MADE_UP_NOTE =
  'These values are made up. Drop a .npy file named after each input, a .npz file of them all, ' +
  'or a photo, which is normalized as for ImageNet.';
const DIGITS_NOTE = 'The model sees 8 × 8 pixels.';

export class InputEditor {
  feeds: Feeds = {};
  readonly #panel = new Panel('inputs');
  readonly #pad = new DigitPad(byId('pad'), (image) => this.#set({ image }, DIGITS_NOTE));
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
    byId('clear-pad').onclick = () => this.#pad.clear();
  }

  /** Keeps the inputs. */
  showPad(isShown: boolean): void {
    byId('pad').hidden = byId('clear-pad').hidden = !isShown;
  }

  startWithDigit(image: Tensor): void {
    byId('free-sizes').replaceChildren();
    this.#pad.clear();
    this.#set({ image }, DIGITS_NOTE);
  }

  startWithMadeUp({ session }: Model): void {
    const sizes = guessFreeSizes(session.inputMetadata);
    const fields = [...sizes].map(([name, size]) => {
      const field = Object.assign(element('input'), { type: 'number', min: '0', required: true });
      field.valueAsNumber = size;
      field.onchange = () => {
        if (field.reportValidity()) this.#makeUp(session, sizes.set(name, field.valueAsNumber));
      };
      return element('label', name, field);
    });
    byId('free-sizes').replaceChildren(...fields);
    this.#makeUp(session, sizes);
  }

  /** Throws, and changes nothing, if a file cannot be read. */
  async useFiles(files: File[]): Promise<void> {
    const present = this.feeds;
    const read = await Promise.all(files.map((file) => readFeeds(file, present)));
    if (this.feeds !== present) return;
    this.#pad.clear();
    this.#set(
      Object.assign({}, present, ...read),
      `From ${files.map(({ name }) => name).join(', ')}.`,
    );
  }

  #makeUp(session: InferenceSession, sizes: FreeSizes): void {
    try {
      this.#set(makeUpFeeds(session.inputMetadata, sizes), MADE_UP_NOTE);
    } catch (error) {
      this.#set({}, '');
      this.#panel.show(problem(error));
    }
  }

  #set(feeds: Feeds, note: string): void {
    this.feeds = feeds;
    this.#panel.show(...tensorViews(feeds));
    byId('input-note').textContent = note;
    this.#onChange();
  }
}
