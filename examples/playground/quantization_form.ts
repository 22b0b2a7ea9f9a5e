// Quantizes the open model, and reports on the result.
import { quantize, type QuantizedModel, type QuantizeOptions } from 'twinfer';

import { barChart } from './bar_chart.ts';
import { plainFileName } from './command_line.ts';
import { button, byId, downloadButton, element, figures, onFilesChosen } from './elements.ts';
import { formatBytes, formatCount, formatPercent } from './formats.ts';
import type { ModelFiles } from './model.ts';
import { Panel } from './panel.ts';
import { readFeeds, type Feeds } from './tensor_files.ts';

function formatDecibels(snr: number): string {
  return snr === Infinity ? 'exact' : `${snr.toFixed(1)} dB`;
}

/** The error's root mean square, as a share of the signal's. */
function errorOf(snr: number): number {
  return 10 ** (-snr / 20);
}

function reportView({ report }: QuantizedModel): Node[] {
  const { layers, sourceBytes, quantizedBytes, outputSnrDb } = report;
  const worst = errorOf(layers[0]?.snrDb ?? Infinity);
  const floats = layers.filter(({ form }) => form === 'float').length;
  return [
    figures({
      Size: `${formatBytes(sourceBytes)} → ${formatBytes(quantizedBytes)}`,
      'Of the original': formatPercent(quantizedBytes / sourceBytes),
      'Output SNR': outputSnrDb === undefined ? 'unknown' : formatDecibels(outputSnrDb),
      'Left in float': `${floats} of ${formatCount(layers.length, 'layer')}`,
    }),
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

async function* samplesOf(files: File[], present: Feeds): AsyncIterable<Feeds> {
  if (files.length === 0) yield present;
  for (const file of files) yield { ...present, ...(await readFeeds(file, present)) };
}

export class QuantizationForm {
  readonly #form = byId<HTMLFormElement>('quantize');
  readonly #result = new Panel('quantized');
  readonly #open: (files: ModelFiles) => void;
  #samples: File[] = [];

  constructor(open: (files: ModelFiles) => void) {
    this.#open = open;
    onFilesChosen(byId('sample-files'), (files) => {
      this.#useSamples(files, `Calibrates on ${formatCount(files.length, 'file')}.`);
    });
  }

  setModel(model: ModelFiles, presentFeeds: () => Feeds): void {
    this.#result.show();
    if (model.digits) {
      this.#useSamples([model.digits], 'Calibrates on 100 of the training digits.');
    } else {
      const advice = 'For a model to use, choose real samples: a .npy, .npz or photo for each.';
      this.#useSamples([], `Calibrates on the inputs above. ${advice}`);
    }
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#quantize(model, presentFeeds());
    };
  }

  #useSamples(files: File[], note: string): void {
    this.#samples = files;
    byId('sample-note').textContent = note;
  }

  #choices(): QuantizeOptions {
    const { minSnrDb, ...choices } = Object.fromEntries(new FormData(this.#form));
    return { ...choices, minSnrDb: minSnrDb === '' ? undefined : Number(minSnrDb) };
  }

  #quantize(model: ModelFiles, present: Feeds): void {
    const [bar, stageName] = [element('progress'), element('span.note', 'loading')];
    const cancel = button('Cancel', () => this.#result.show());
    const samples = this.#samples;
    const work = async (signal: AbortSignal) => {
      const quantized = await quantize(model.file, {
        ...this.#choices(),
        externalData: model.externalData,
        samples: samplesOf(samples, present),
        signal,
        onProgress({ stage, loaded, total = samples.length || 1 }) {
          Object.assign(bar, { max: total, value: loaded });
          stageName.textContent = stage;
        },
      });
      const stem = plainFileName(model.file.name.replace(/\.onnx$/i, ''));
      const file = new File([quantized.model], `${stem}.quantized.onnx`);
      const open = () => this.#open({ file, externalData: [], digits: model.digits });
      return [
        ...reportView(quantized),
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
