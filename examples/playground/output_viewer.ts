// Shows a run's outputs as the user says to read them, or as their shapes make evident.
import type { InferenceSession } from 'twinfer';
import type {
  BoxFormat,
  DetectionOptions,
  ModelHints,
  NumberArray,
  OutputShapes,
  PictureKind,
  ValueRange,
} from 'twinfer/experimental';

import {
  byId,
  captioned,
  downloadButton,
  element,
  messageOf,
  numbersIn,
  showFieldsFor,
  type Child,
} from './elements.ts';
import { runsOf, type Feeding } from './feeding.ts';
import { boxesView, pictureView, soundView, textView } from './findings.ts';
import { formatCount } from './formats.ts';
import { lineChart } from './line_chart.ts';
import { arraysOf, media } from './media.ts';
import { readLabels } from './media_files.ts';
import { Panel } from './panel.ts';
import { cannotRead } from './samples.ts';
import { tensorView } from './tensor_view.ts';

const USUAL_VOICE_RATE = 22_050;

interface Run {
  feeding: Feeding;
  outputs: InferenceSession.ReturnType;
  /** For a stream: the greatest value of each output in each window, but for the states. */
  peaks: Map<string, number[]>;
}

async function runWhole(
  session: InferenceSession,
  feeding: Feeding,
  signal: AbortSignal,
): Promise<Run> {
  const peaks = new Map<string, number[]>();
  const states = new Set(feeding.stream?.states.values());
  let first: Run['outputs'] | undefined;
  for await (const { outputs } of runsOf(session, feeding, signal)) {
    first ??= outputs;
    for (const { name, values } of (feeding.stream?.windows ?? 1) > 1 ? arraysOf(outputs) : []) {
      if (states.has(name)) continue;
      if (!peaks.has(name)) peaks.set(name, []);
      peaks.get(name)!.push(values.reduce((a, b) => Math.max(a, b), -Infinity));
    }
  }
  return { feeding, outputs: first!, peaks };
}

/** The reading that the shapes leave no doubt of. */
function evidentReading(
  { boxFormat, outputs }: OutputShapes,
  arrays: readonly NumberArray[],
): string | undefined {
  if (boxFormat) return `boxes ${boxFormat}`;
  const kind = outputs.find(
    ({ pictureKind }, index) => pictureKind && arrays[index]!.dims.length === 4,
  )?.pictureKind;
  return kind && arrays.length === 1 ? `picture ${kind}` : undefined;
}

export class OutputViewer {
  readonly #form = byId<HTMLFormElement>('output-options');
  readonly #panel = new Panel('outputs');
  #hints!: ModelHints;
  #labels: string[] | undefined;
  #run: Run | undefined;

  constructor() {
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.onchange = () => {
      if (this.#form.reportValidity()) this.#redraw();
    };
  }

  startOn(session: InferenceSession): void {
    this.#hints = media.modelHints(session.modelMetadata.properties);
    this.#labels = this.#run = undefined;
    this.#form.reset();
    this.#field('rate').value = String(this.#hints.sampleRate ?? USUAL_VOICE_RATE);
    this.#field('from').replaceChildren(
      new Option('Those that fit', ''),
      ...session.outputNames.map((name) => new Option(name, name)),
    );
    byId('labels-name').textContent = 'Labels…';
    showFieldsFor(this.#form, {});
  }

  async useLabels(file: File): Promise<void> {
    try {
      this.#labels = await readLabels(file);
    } catch (error) {
      throw cannotRead(file, error);
    }
    byId('labels-name').textContent = `${file.name}: ${formatCount(this.#labels.length, 'label')}`;
    this.#redraw();
  }

  /** Gives the first run's outputs. `explain` gives the error to show for one that a run ends in. */
  update(
    session: InferenceSession,
    feeding: Feeding | undefined,
    explain: (error: unknown) => Error,
  ): Promise<Run['outputs']> {
    this.#run = undefined;
    return new Promise((resolve, reject) => {
      if (!feeding) {
        this.#panel.show(element('p.note', 'This needs inputs that the model can run on.'));
        return reject(new Error('there are no inputs'));
      }
      void this.#panel.showWork(async (signal) => {
        const running = runWhole(session, feeding, signal);
        running.then(({ outputs }) => resolve(outputs), reject);
        const run = await running.catch((error: unknown) => Promise.reject(explain(error)));
        signal.throwIfAborted();
        return this.#views((this.#run = run));
      });
    });
  }

  #redraw(): void {
    if (this.#run) this.#panel.show(...this.#views(this.#run));
  }

  #field(name: string): HTMLInputElement {
    return this.#form.elements.namedItem(name) as HTMLInputElement;
  }

  #views({ feeding, outputs, peaks }: Run): Child[] {
    const from = this.#field('from').value;
    const arrays = arraysOf(outputs).filter(({ name }) => from === '' || name === from);
    const shapes = media.describeOutputs(arrays, feeding.photo?.placement);
    const chosen = this.#field('reading').value;
    const evident = feeding.photo && evidentReading(shapes, arrays);
    const [reading = '', detail = ''] = (chosen || (evident ?? '')).split(' ');
    byId('automatic-reading').textContent = evident
      ? `Automatic: ${evident.replace(' ', ', ')}`
      : 'Automatic';
    showFieldsFor(this.#form, {
      [reading]: true,
      plain: reading === 'boxes' && !/yolo|mediapipe/.test(detail),
      range: reading === 'sound' || (reading === 'picture' && detail !== 'classes'),
      several:
        from !== '' ||
        (['picture', 'sound', 'text'].includes(reading) && Object.keys(outputs).length > 1),
    });

    let found: HTMLElement[];
    try {
      found = this.#findings(reading, detail, arrays, shapes, feeding);
    } catch (error) {
      // Most often it asks for one of the options above.
      found = [Object.assign(element('p.advice', messageOf(error)), { role: 'alert' })];
    }
    const mayShowMore =
      !chosen && !evident && feeding.photo && arrays.some(({ dims }) => dims.length > 2);
    const labels = this.#labels ?? this.#hints.labels;
    const { windows = 0, secondsPerWindow = 0, states } = feeding.stream ?? {};
    return [
      ...(mayShowMore
        ? [
            element(
              'p.advice',
              'The shapes do not say what these outputs mean. Choose how to read them above, to see boxes or a mask over the photo.',
            ),
          ]
        : []),
      ...found,
      ...Object.entries(outputs).map(([name, tensor]) => {
        const series = peaks.get(name);
        const chart =
          series &&
          captioned(
            lineChart(Float32Array.from(series), windows * secondsPerWindow),
            `${tensor.size > 1 ? 'Its greatest value' : 'Its value'} in each of ${formatCount(windows, 'window')}`,
          );
        chart?.append(
          element(
            'div.row',
            downloadButton('windows.json', () =>
              JSON.stringify({ secondsPerWindow, values: series }),
            ),
          ),
        );
        return tensorView(name, tensor, {
          chart,
          labels,
          isFolded: found.length > 0 || [...(states?.values() ?? [])].includes(name),
        });
      }),
    ];
  }

  #findings(
    reading: string,
    detail: string,
    arrays: NumberArray[],
    shapes: OutputShapes,
    { photo, settings }: Feeding,
  ): HTMLElement[] {
    const number = (name: string) =>
      this.#field(name).disabled ? undefined : numbersIn(this.#field(name).value)?.[0];
    const range = numbersIn(this.#field('range').value) as ValueRange | undefined;
    const labels = this.#labels ?? this.#hints.labels;
    const fitting = (test: 'mayBePicture' | 'mayBeSound') => {
      const array = arrays.find((_, index) => shapes.outputs[index]![test]);
      if (!array) throw new Error(`No output has the shape of a ${reading}.`);
      return array;
    };
    if (reading === 'text') return textView(arrays, labels, number('blank'));
    if (reading === 'sound') return soundView(fitting('mayBeSound'), number('rate')!, range);
    if (reading === 'picture') {
      return pictureView(fitting('mayBePicture'), photo, {
        as: detail as PictureKind,
        range: detail === 'classes' ? undefined : range,
        input: settings.image,
      });
    }
    if (reading !== 'boxes') return [];
    if (!photo) throw new Error('Drop a photo, to see the boxes on it.');
    return boxesView(arrays, photo, {
      format: detail as BoxFormat,
      scores: (this.#field('scores').value || undefined) as DetectionOptions['scores'],
      background: number('background'),
      minScore: number('minScore'),
      maxOverlap: number('maxOverlap'),
      labels,
      keypointValues: this.#hints.keypointValues,
    });
  }
}
