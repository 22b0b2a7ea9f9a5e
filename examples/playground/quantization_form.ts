// Quantizes the open model, and reports on the result.
import { quantize, type QuantizedModel, type QuantizeOptions } from 'twinfer';

import { barChart } from './bar_chart.ts';
import { plainFileName } from './command_line.ts';
import {
  button,
  byId,
  downloadButton,
  element,
  figures,
  onFilesChosen,
  problem,
  type Child,
} from './elements.ts';
import { feed, runsOf } from './feeding.ts';
import { formatBytes, formatCount, formatList, formatNumber, formatPercent } from './formats.ts';
import type { InputEditor } from './input_editor.ts';
import { isPhoto } from './media_files.ts';
import type { Model, ModelFiles } from './model.ts';
import { Panel } from './panel.ts';
import { readSample, samplesIn, type Sample } from './samples.ts';
import type { Feeds } from './tensor_files.ts';

function formatDecibels(snr: number): string {
  return snr === Infinity ? 'exact' : `${snr.toFixed(1)} dB`;
}

/** The error's root mean square, as a share of the signal's. */
function errorOf(snr: number): number {
  return 10 ** (-snr / 20);
}

/** A decoder has dozens of outputs. */
const MOST_OUTPUTS = 4;

function outputFigures({ outputs }: QuantizedModel['report']): Record<string, string> {
  const rank = ({ top1Agreement, snrDb }: (typeof outputs)[number]) =>
    top1Agreement === undefined ? snrDb : -Infinity;
  const shown = [...outputs].sort((a, b) => rank(a) - rank(b) || 0).slice(0, MOST_OUTPUTS);
  return Object.fromEntries(
    shown.map(({ name, snrDb, top1Agreement }) => [
      `SNR of ${name}`,
      formatDecibels(snrDb) +
        (top1Agreement === undefined ? '' : ` · ${formatPercent(top1Agreement)} top-1`),
    ]),
  );
}

function reportView({ report }: QuantizedModel, basis: Child[]): Node[] {
  const { layers, sourceBytes, quantizedBytes, speed, verdict, summary } = report;
  const worst = errorOf(layers[0]?.snrDb ?? Infinity);
  const floats = layers.filter(({ form }) => form === 'float').length;
  return [
    element('p.verdict', element('strong', verdict), `: ${summary}.`),
    figures({
      Size: `${formatBytes(sourceBytes)} → ${formatBytes(quantizedBytes)}`,
      'Of the original': formatPercent(quantizedBytes / sourceBytes),
      ...(speed && {
        'A sample takes': `${formatNumber(speed.floatMs, 3)} → ${formatNumber(speed.quantizedMs, 3)} ms`,
      }),
      ...outputFigures(report),
      'Left in float': `${floats} of ${formatCount(layers.length, 'layer')}`,
    }),
    element('p.note.basis', ...basis),
    element('p.note', 'The error of each layer if it alone were quantized, worst first.'),
    barChart(
      layers.map(({ node, op, form, snrDb, reason }) => ({
        label: node,
        detail: [op, form, reason].filter(Boolean).join(', '),
        length: errorOf(snrDb) / worst || 0,
        value: `${formatPercent(errorOf(snrDb))} · ${formatDecibels(snrDb)}`,
        color: form === 'float' ? 'var(--series-rest)' : '',
      })),
    ),
  ];
}

/** What is in `inputs` now fills the inputs that a sample leaves out. Each window of a recording is one. */
async function* feedsOf(
  samples: readonly Sample[],
  { session }: Model,
  inputs: InputEditor,
  signal: AbortSignal,
): AsyncIterable<Feeds> {
  const { settings, sources: present } = inputs;
  for (const sample of samples.length > 0 ? samples : [[]]) {
    const { sources } = await readSample(sample, session.inputMetadata, settings.sampleRate);
    const feeding = feed(session, new Map([...present, ...sources]), settings);
    if (!feeding.stream) yield feeding.feeds;
    else for await (const { feeds } of runsOf(session, feeding, signal)) yield feeds;
  }
}

export class QuantizationForm {
  readonly #form = byId<HTMLFormElement>('quantize');
  readonly #result = new Panel('quantized');
  readonly #inputs: InputEditor;
  readonly #open: (files: ModelFiles) => void;
  #model!: Model;
  /** All that the result depends on, but for the form. */
  #basis: unknown[] = [];

  constructor(inputs: InputEditor, open: (files: ModelFiles) => void) {
    this.#inputs = inputs;
    this.#open = open;
    onFilesChosen(byId('sample-files'), (files) => {
      try {
        inputs.useOtherSamples(samplesIn(files, this.#model.session.inputMetadata));
        this.update(this.#model);
      } catch (error) {
        this.#result.show(problem(error));
      }
    });
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#quantize();
    };
  }

  /** A result stays for as long as its model and its samples do. */
  update(model: Model): void {
    this.#model = model;
    const { settings, sources } = this.#inputs;
    const parts = this.#samples().flat();
    const covered = new Set(parts.map(({ input }) => input?.name));
    const basis = [
      model.file,
      JSON.stringify([settings, ...settings.typedSizes]),
      ...parts.map(({ file }) => file),
      ...[...sources]
        .filter(([name, { file }]) => !covered.has(name) && !(file && covered.has(undefined)))
        .map(([, source]) => source.file ?? source),
    ];
    if (
      basis.length !== this.#basis.length ||
      basis.some((part, index) => part !== this.#basis[index])
    )
      this.#result.show();
    this.#basis = basis;
    const advice =
      this.#samples().length > 1 || model.digits
        ? ''
        : 'For a model to use, choose dozens of real samples.';
    const caution = parts.some(({ file }) => isPhoto(file))
      ? 'If the model was trained on other pixel values, the result is wrong whatever its SNR: set them under Inputs. '
      : '';
    byId('sample-note').replaceChildren(...this.#describeSamples('Calibrates'), caution, advice);
  }

  /** None means the inputs above. */
  #samples(): readonly Sample[] {
    const { otherSamples, samples } = this.#inputs;
    const { digits, session } = this.#model;
    if (otherSamples.length > 0) return otherSamples;
    return digits ? samplesIn([digits], session.inputMetadata) : samples;
  }

  #describeSamples(verb: string): Child[] {
    const samples = this.#samples();
    const parts = samples.flat();
    const files = [...new Set(parts.map(({ file }) => file))];
    if (files[0] && files[0] === this.#model.digits)
      return [`${verb} on 100 of the training digits. `];
    const covers = (name: string) => parts.some(({ input }) => !input || input.name === name);
    const madeUp = (this.#inputs.feeding?.madeUp ?? []).filter((name) => !covers(name));
    return [
      samples.length > 0
        ? `${verb} on ${formatCount(samples.length, 'sample')}, from ${formatList(
            files.map(({ name }) => name),
            3,
          )}. `
        : `${verb} on the inputs above. `,
      ...this.#inputs.describeMedia(files),
      madeUp.length > 0
        ? element('strong', `The values of ${formatList(madeUp)} are made up. `)
        : '',
    ];
  }

  #choices(): QuantizeOptions {
    const { minSnrDb, ...choices } = Object.fromEntries(new FormData(this.#form));
    return { ...choices, minSnrDb: minSnrDb === '' ? undefined : Number(minSnrDb) };
  }

  #quantize(): void {
    const [bar, stageName] = [element('progress'), element('span.note', 'loading')];
    const cancel = button('Cancel', () => this.#result.show());
    const [model, samples] = [this.#model, this.#samples()];
    const basis = this.#describeSamples('Calibrated and measured');
    const work = async (signal: AbortSignal) => {
      const quantized = await quantize(model.file, {
        ...this.#choices(),
        externalData: model.externalData,
        samples: feedsOf(samples, model, this.#inputs, signal),
        signal,
        onProgress({ stage, loaded, total = Math.max(samples.length, loaded + 1) }) {
          Object.assign(bar, { max: total, value: loaded });
          stageName.textContent = stage;
        },
      });
      const stem = plainFileName(model.file.name.replace(/\.onnx$/i, ''));
      const file = new File([quantized.model], `${stem}.quantized.onnx`);
      const open = () => this.#open({ file, externalData: [], digits: model.digits });
      return [
        ...reportView(quantized, basis),
        element(
          'div.row',
          downloadButton(file.name, () => file),
          button('Run it here', open),
        ),
      ];
    };
    void this.#result.showWork(work, element('div.row', cancel, bar, stageName));
  }
}
