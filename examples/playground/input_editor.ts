// Holds what the user has given the open model, and lets them draw, type, resize or replace it.
import { Tensor, type InferenceSession } from 'twinfer';

import { DigitPad } from './digit_pad.ts';
import { button, byId, element, messageOf, problem, type Child } from './elements.ts';
import { feed, type Feeding, type Settings } from './feeding.ts';
import { formatCount, formatList } from './formats.ts';
import { guessFreeSizes, type FreeSizes } from './made_up_inputs.ts';
import { elementsOf, media } from './media.ts';
import { isPhoto, isRecording } from './media_files.ts';
import { MediaForm } from './media_form.ts';
import { describeInput, isSampleRate, namedShape, type Input } from './model_inputs.ts';
import { Panel } from './panel.ts';
import {
  inputsTaking,
  nameOf,
  readRecording,
  readSample,
  samplesIn,
  type Sample,
  type Source,
} from './samples.ts';
import { inputViews } from './tensor_view.ts';

const MOST_TYPED = 8;
const USUAL_SAMPLE_RATE = 16_000;

function isTypable({ shape }: Input, tensor: Tensor): boolean {
  const isSmall = tensor.size === 1 || (shape.length === 1 && tensor.size <= MOST_TYPED);
  return (
    isSmall &&
    shape.every((size) => typeof size === 'number' || tensor.size === 1) &&
    tensor.type !== 'bfloat16' &&
    elementsOf(tensor) !== undefined
  );
}

/** Throws unless the type can hold each of the words. */
function typedTensor(text: string, { type, dims, size }: Tensor): Tensor {
  const words = text.split(/[\s,]+/).filter(Boolean);
  const numbers = words.map((word) => (word === 'true' ? 1 : word === 'false' ? 0 : Number(word)));
  if (words.length !== size || !numbers.every(Number.isFinite))
    throw new Error(`Type ${formatCount(size, 'number')}.`);
  if (type.includes('float')) return new Tensor(type, numbers, dims);
  const tensor = numbers.every(Number.isSafeInteger) ? new Tensor(type, numbers, dims) : undefined;
  if (!tensor || numbers.some((number, index) => Number(tensor.data[index]) !== number))
    throw new Error(`${type} cannot hold that.`);
  return tensor;
}

export class InputEditor {
  /** Absent while the inputs cannot be made. */
  feeding: Feeding | undefined;
  /** All that the user has dropped, of which one is in use. */
  samples: readonly Sample[] = [];
  /** Those that the quantizer has, for which the form applies too. */
  otherSamples: readonly Sample[] = [];
  sources = new Map<string, Source>();

  readonly #panel = new Panel('inputs');
  readonly #pad = new DigitPad(byId('pad'), (image) => this.#setDigit(image));
  readonly #form = new MediaForm(() => void this.#applyForm());
  readonly #onChange: () => void;
  #session!: InferenceSession;
  #chosen: Sample | undefined;
  #unused: string[] = [];
  #usualSizes: FreeSizes = new Map();
  #typedSizes = new Map<string, number>();
  /** Counts changes, so that a file which was slow to read does not undo a later one. */
  #changes = 0;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
    byId('clear-pad').onclick = () => this.#pad.clear();
  }

  get settings(): Settings {
    return { ...this.#form.settings, usualSizes: this.#usualSizes, typedSizes: this.#typedSizes };
  }

  /** For another session of the same inputs. */
  keepFor(session: InferenceSession): void {
    this.#session = session;
    this.#onChange();
  }

  /** Starts on a new model. Photos and recordings that it can take stay, unless `files` replace them. */
  async startOn(session: InferenceSession, files: File[], digit?: Tensor): Promise<void> {
    const inputs = session.inputMetadata;
    const suits = (file: File) =>
      (isPhoto(file) || isRecording(file)) &&
      inputsTaking(file, inputs).some((input) => isRecording(file) || describeInput(input).isImage);
    const kept = [...new Set(this.samples.flat().map(({ file }) => file))].filter(suits);
    const chosen = this.#chosen?.[0]?.file;
    this.#session = session;
    this.sources = new Map();
    this.samples = this.otherSamples = this.#unused = [];
    this.#chosen = undefined;
    this.#usualSizes = guessFreeSizes(session);
    this.#typedSizes = new Map();
    this.#form.reset(
      media.modelHints(session.modelMetadata.properties).sampleRate ?? USUAL_SAMPLE_RATE,
    );
    this.#pad.clear();
    byId('pad').hidden = byId('clear-pad').hidden = !digit;
    if (digit) return this.#setDigit(digit);
    this.#refresh();
    if (files.length + kept.length > 0)
      await this.useFiles(files.length > 0 ? files : kept, chosen);
  }

  /** Adds them to the samples, and uses the first that can be read. Then it throws if one could not. */
  async useFiles(files: File[], preferred?: File): Promise<void> {
    const added = samplesIn(files, this.#session.inputMetadata);
    const first = added.find((sample) => sample[0]!.file === preferred) ?? added[0]!;
    const names = new Set(added.map(nameOf));
    // A file for another input completes the one sample, and does not start a second.
    const [only] = this.samples;
    const completes =
      only &&
      this.samples.length === 1 &&
      added.length === 1 &&
      [...only, ...first].every(({ input }) => input) &&
      first.every(({ input }) => !only.some((old) => old.input?.name === input?.name));
    if (completes) return this.#choose([...only, ...first]);
    let samples = [...this.samples.filter((sample) => !names.has(nameOf(sample))), ...added];
    const failures: string[] = [];
    for (const sample of new Set([first, ...added])) {
      try {
        await this.#choose(sample, samples);
        break;
      } catch (error) {
        failures.push(messageOf(error));
        samples = samples.filter((other) => other !== sample);
      }
    }
    if (failures.length > 0) throw new Error(failures.join('\n'));
  }

  useOtherSamples(samples: readonly Sample[]): void {
    this.otherSamples = samples;
    this.#showForm();
  }

  /** How the photos and recordings among these files become inputs. */
  describeMedia(files: readonly File[]): Child[] {
    return [
      ...(files.some(isPhoto) ? [this.#form.describe('photo')] : []),
      ...(files.some(isRecording) ? [this.#form.describe('recording')] : []),
    ];
  }

  async #choose(sample: Sample, samples: readonly Sample[] = [sample]): Promise<void> {
    const change = ++this.#changes;
    const { sources, unused } = await readSample(
      sample,
      this.#session.inputMetadata,
      this.settings.sampleRate,
    );
    if (change !== this.#changes) return;
    [this.samples, this.#chosen, this.#unused] = [samples, sample, unused];
    this.sources = new Map([...this.sources, ...sources]);
    this.#pad.clear();
    this.#refresh();
  }

  #setDigit(tensor: Tensor): void {
    this.#changes++;
    this.#chosen = undefined;
    this.sources = new Map([['image', { kind: 'tensor', tensor }]]);
    this.#refresh();
  }

  async #applyForm(): Promise<void> {
    const { sampleRate } = this.settings;
    try {
      for (const [name, source] of this.sources) {
        if (source.kind !== 'recording' || source.rate === sampleRate) continue;
        const resampled = await readRecording(source.file!, sampleRate);
        if (this.sources.get(name) === source && this.settings.sampleRate === sampleRate)
          this.sources.set(name, resampled);
      }
      this.#refresh();
    } catch (error) {
      this.#panel.show(problem(error));
    }
  }

  #refresh(): void {
    this.#showForm();
    try {
      this.feeding = feed(this.#session, this.sources, this.settings);
      this.#panel.show(...inputViews(this.feeding, this.sources));
    } catch (error) {
      this.feeding = undefined;
      this.#panel.show(problem(error));
    }
    this.#showFields();
    this.#showSamples();
    byId('input-note').replaceChildren(...this.#note());
    this.#onChange();
  }

  #showForm(): void {
    const inputs = this.#session.inputMetadata;
    const parts = [...this.samples, ...this.otherSamples].flat();
    const photoInput =
      parts.find(({ file }) => isPhoto(file))?.input ??
      (byId('pad').hidden ? inputs.find((input) => describeInput(input).isImage) : undefined);
    const rowAxis = (photoInput && describeInput(photoInput).rowAxis) ?? 0;
    this.#form.showFor({
      photo: photoInput !== undefined,
      recording: parts.some(({ file }) => isRecording(file)),
      floats: photoInput?.type.includes('float') ?? true,
      freeSize:
        photoInput?.shape.slice(rowAxis, rowAxis + 2).some((size) => typeof size === 'string') ??
        false,
    });
  }

  /** The sizes that the user can still choose, and the inputs that are small enough to type. */
  #showFields(): void {
    const inputs = this.#session.inputMetadata;
    const settled = new Set<number | string>();
    for (const input of inputs) {
      const source = this.sources.get(input.name);
      const { rowAxis = -2 } = source?.kind === 'photo' ? describeInput(input) : {};
      namedShape(input).forEach((size, axis) => {
        if (source && axis !== rowAxis && axis !== rowAxis + 1) settled.add(size);
      });
    }
    const sizes = this.feeding?.sizes ?? new Map([...this.#usualSizes, ...this.#typedSizes]);
    const fields = [
      ...[...sizes]
        .filter(([name]) => !settled.has(name))
        .map(([name, size]) => this.#sizeField(name, size)),
      ...inputs.flatMap((input) => {
        const tensor = this.feeding?.feeds[input.name];
        return tensor && isTypable(input, tensor) ? [this.#valueField(input, tensor)] : [];
      }),
    ];
    // The same fields stay in place, so that the one with the focus keeps it.
    const place = byId('typed-inputs');
    const present = [...place.children] as HTMLLabelElement[];
    if (
      present.length !== fields.length ||
      fields.some(
        (field, index) =>
          field.textContent !== present[index]!.textContent ||
          field.control!.className !== present[index]!.control!.className,
      )
    ) {
      return place.replaceChildren(...fields);
    }
    fields.forEach(({ control }, index) => {
      const { value, onchange } = control as HTMLInputElement;
      Object.assign(present[index]!.control!, { value, onchange });
    });
  }

  #sizeField(name: string, size: number): HTMLLabelElement {
    const field = Object.assign(element('input'), {
      type: 'number',
      min: '0',
      required: true,
      value: String(size),
    });
    field.onchange = ({ target }) => {
      const changed = target as HTMLInputElement;
      if (!changed.reportValidity()) return;
      this.#typedSizes = new Map(this.#typedSizes).set(name, changed.valueAsNumber);
      this.#refresh();
    };
    return element('label', name, field);
  }

  #valueField(input: Input, present: Tensor): HTMLLabelElement {
    const shown = (value: number | bigint) =>
      present.type.includes('float') ? Number(Number(value).toPrecision(7)) : value;
    const field = Object.assign(element('input.values'), {
      type: 'text',
      value: Array.from(elementsOf(present)!, shown).join(', '),
    });
    field.onchange = ({ target }) => {
      const changed = target as HTMLInputElement;
      try {
        this.sources = new Map(this.sources).set(input.name, {
          kind: 'tensor',
          tensor: typedTensor(changed.value, present),
        });
        changed.setCustomValidity('');
      } catch (error) {
        changed.setCustomValidity((error as Error).message);
      }
      if (changed.reportValidity()) this.#refresh();
    };
    return element('label', `${input.name} =`, field);
  }

  #showSamples(): void {
    const choose = (sample: Sample) =>
      this.#choose(sample, this.samples).catch((error: unknown) => {
        this.samples = this.samples.filter((other) => other !== sample);
        this.#refresh();
        byId('inputs').prepend(problem(error));
      });
    const choices = this.samples.map((sample) =>
      Object.assign(
        button(nameOf(sample), () => void choose(sample)),
        { ariaPressed: String(sample === this.#chosen) },
      ),
    );
    const forget = button('Forget the others', () => {
      this.samples = this.samples.filter((sample) => sample === this.#chosen);
      this.#refresh();
    });
    forget.className = 'quiet';
    byId('samples').replaceChildren(
      ...(this.samples.length > (this.#chosen ? 1 : 0) ? [...choices, forget] : []),
    );
  }

  #note(): Child[] {
    const files = [...new Set([...this.sources.values()].flatMap(({ file }) => file ?? []))];
    const { madeUp = [], stream } = this.feeding ?? {};
    const inputs = this.#session.inputMetadata;
    const medium = inputs.some((input) => describeInput(input).isImage)
      ? 'a photo, '
      : inputs.some(isSampleRate) || inputs.some((input) => describeInput(input).mayBeRecording)
        ? 'a recording, '
        : '';
    const states = Array.from(
      stream?.states ?? [],
      ([input, output]) => `"${output}" feeds "${input}". `,
    );
    return [
      byId('pad').hidden ? '' : 'The model sees 8 × 8 pixels. ',
      files.length > 0 ? `From ${files.map(({ name }) => name).join(', ')}. ` : '',
      ...this.describeMedia(files),
      stream
        ? `The tensors are those of the first of ${formatCount(stream.windows, 'window')}. ${states.join('')}`
        : '',
      this.#unused.length > 0
        ? `Not used, as the model has no such input: ${formatList(this.#unused)}. `
        : '',
      madeUp.length > 0
        ? `The values of ${formatList(madeUp)} are made up. Drop ${medium}a .npy file named after an input, or a .npz file of them all.`
        : '',
    ];
  }
}
