// The CLI's options for photos and recordings, as a form.
import type { ImageOptions } from 'twinfer/experimental';

import { byId, element, numbersIn, showFieldsFor } from './elements.ts';
import type { Settings } from './feeding.ts';
import { formatCount } from './formats.ts';

/** Scale, mean and std. */
const PRESETS: Record<string, string[]> = {
  '0 to 1': ['1', '0', '1'],
  '0 to 255': ['255', '0', '1'],
  '−1 to 1': ['1', '0.5', '0.5'],
  ImageNet: ['1', '0.485, 0.456, 0.406', '0.229, 0.224, 0.225'],
};
const NORMALIZATION = ['scale', 'mean', 'std'];

export type MediaSettings = Pick<Settings, 'image' | 'sampleRate' | 'window' | 'context'>;

/** Which of the form's parts apply to a model. */
export interface MediaUse {
  photo: boolean;
  recording: boolean;
  /** An input of integers takes pixels as they are. */
  floats: boolean;
  freeSize: boolean;
}

function flagsOf({
  crop,
  letterbox,
  pad,
  multiple,
  scale,
  mean,
  std,
  bgr,
}: ImageOptions): string[] {
  const flag = (name: string, value: unknown, usual?: string) =>
    String(value) === String(usual) || value === undefined
      ? []
      : [`--${name} ${String(value as number)}`];
  return [
    ...flag('crop', crop),
    ...(letterbox ? ['--letterbox'] : []),
    ...flag('pad', pad, '114'),
    ...flag('multiple', multiple),
    ...flag('scale', scale, '1'),
    ...flag('mean', mean, '0'),
    ...flag('std', std, '1'),
    ...(bgr ? ['--bgr'] : []),
  ];
}

export class MediaForm {
  readonly #form = byId<HTMLFormElement>('media-options');
  #use: MediaUse = { photo: false, recording: false, floats: true, freeSize: false };

  constructor(onChange: () => void) {
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.onchange = ({ target }) => {
      const preset = this.#field('preset');
      if (target === preset) {
        PRESETS[preset.value]?.forEach(
          (value, index) => (this.#field(NORMALIZATION[index]!).value = value),
        );
      }
      this.#showFields();
      if (this.#form.reportValidity()) onChange();
    };
  }

  reset(sampleRate: number): void {
    this.#form.reset();
    this.#field('sampleRate').value = String(sampleRate);
  }

  showFor(use: MediaUse): void {
    this.#use = use;
    this.#showFields();
  }

  get settings(): MediaSettings {
    const numbers = (name: string) =>
      this.#field(name).disabled ? undefined : numbersIn(this.#field(name).value);
    const number = (name: string) => numbers(name)?.[0];
    // These keep the preset's values while they are hidden.
    const [scale, mean, std] = NORMALIZATION.map((name) =>
      this.#use.floats ? numbersIn(this.#field(name).value) : undefined,
    );
    return {
      image: {
        ...{
          scale: scale?.[0],
          mean,
          std,
          crop: number('crop'),
          pad: number('pad'),
          multiple: number('multiple'),
        },
        letterbox: this.#field('fit').value === 'letterbox',
        bgr: this.#field('bgr').checked,
      },
      sampleRate: Number(this.#field('sampleRate').value),
      window: number('window'),
      context: number('context') ?? 0,
    };
  }

  /** How photos or recordings become inputs, in words and as the CLI's flags. */
  describe(medium: 'photo' | 'recording'): HTMLElement {
    const { image, sampleRate } = this.settings;
    const preset = this.#field('preset').value;
    const values = !this.#use.floats
      ? '0 to 255'
      : preset === 'ImageNet'
        ? 'normalized as for ImageNet'
        : preset;
    const fit = image.letterbox ? 'letterboxed' : image.crop ? 'cropped' : 'stretched';
    const [words, flags] =
      medium === 'photo'
        ? [
            `Photos are ${fit}, and their ${image.bgr ? 'BGR ' : ''}pixels are ${values}`,
            flagsOf(image),
          ]
        : [
            `Recordings are at ${formatCount(sampleRate)} Hz`,
            [`--sample-rate ${sampleRate}`, ...flagsOf(image)],
          ];
    return element(
      'span.in-use',
      element('strong', words),
      '. ',
      ...(flags.length > 0 ? [element('code', flags.join(' ')), ' '] : []),
    );
  }

  #field(name: string): HTMLInputElement {
    return this.#form.elements.namedItem(name) as HTMLInputElement;
  }

  #showFields(): void {
    const { photo, recording, floats, freeSize } = this.#use;
    const fit = this.#field('fit').value;
    this.#form.hidden = !photo && !recording;
    showFieldsFor(this.#form, {
      photo,
      recording,
      floats: photo && floats,
      custom: photo && floats && this.#field('preset').value === 'custom',
      crop: photo && fit === 'crop',
      letterbox: photo && fit === 'letterbox',
      free: photo && freeSize,
    });
  }
}
