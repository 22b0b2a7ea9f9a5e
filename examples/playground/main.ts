// Opens the models that the user chooses or drops, and connects the parts of the page.
import { byId, element, figures, messageOf, onFilesChosen, problem } from './elements.ts';
import { formatBytes, formatList, formatTime } from './formats.ts';
import { InputEditor } from './input_editor.ts';
import { holdsLabels } from './media_files.ts';
import { loadModel, modelFilesOf, type Model, type ModelFiles } from './model.ts';
import { Panel } from './panel.ts';
import { QuantizationForm } from './quantization_form.ts';
import { Results } from './results.ts';
import { holdsInputs } from './samples.ts';
import { fromNpy } from './tensor_files.ts';

let model: Model | undefined;

const status = new Panel('status');
const reproducible = byId<HTMLInputElement>('reproducible');
const results = new Results();
const inputs = new InputEditor(() => {
  status.dismissProblem();
  results.update(model!, inputs.feeding);
  quantization.update(model!);
});
const quantization = new QuantizationForm(inputs, (files) => {
  open(files, keepInputs);
  scrollTo({ top: 0 });
});

function keepInputs(opened: Model): void {
  inputs.keepFor(opened.session);
}

function describe({ file, externalData, session }: Model, loadMilliseconds: number): void {
  byId('model-name').textContent = file.name;
  byId('model-figures').replaceChildren(
    figures({
      Size: formatBytes(externalData.reduce((sum, { data }) => sum + data.size, file.size)),
      'Loaded in': formatTime(loadMilliseconds),
      Arithmetic: session.arithmetic,
      Threads: String(session.threads),
    }),
  );
}

/** A model that fails to load leaves the present one open. */
function open(files: ModelFiles, setInputs: (opened: Model) => void | Promise<void>): void {
  const work = async (signal: AbortSignal) => {
    const start = performance.now();
    const opened = await loadModel(files, { reproducible: reproducible.checked, signal });
    void (signal.aborted ? opened : model)?.session.release();
    if (signal.aborted) return [];
    model = opened;
    describe(opened, performance.now() - start);
    results.showOperators(opened);
    document.querySelector('main')!.hidden = false;
    await setInputs(opened);
    return [];
  };
  void status.showWork(work, element('p.note', `Loading ${files.file.name}…`));
}

/** Takes a model with its external data, inputs and labels for it, or both. */
function useFiles(files: File[]): void {
  const given = files.filter(holdsInputs);
  const labels = files.filter(holdsLabels);
  const others = files.filter((file) => !given.includes(file) && !labels.includes(file));
  const useLabels = async () => {
    if (labels.length > 1)
      throw new Error(
        `Give one file of labels, not ${formatList(labels.map(({ name }) => name))}.`,
      );
    if (labels[0]) await results.outputs.useLabels(labels[0]);
  };
  // Beside inputs, only a file that is named like a model is one.
  const hasModel =
    given.length > 0 ? others.some(({ name }) => /\.onnx$/i.test(name)) : others.length > 0;
  if (hasModel) {
    open(modelFilesOf(others), async ({ session }) => {
      results.outputs.startOn(session);
      await inputs.startOn(session, given);
      await useLabels();
    });
  } else if (model) {
    void status.showWork(
      async () => {
        const problems: string[] = [];
        const note = (error: unknown) => problems.push(messageOf(error));
        if (given.length > 0) await inputs.useFiles(given).catch(note);
        await useLabels().catch(note);
        if (others.length > 0)
          note(`Not a model, an input or labels: ${formatList(others.map(({ name }) => name))}.`);
        return problems.length > 0 ? [problem(problems.join('\n'))] : [];
      },
      element('p.note', 'Reading…'),
    );
  }
}

async function fetchFile(name: string, url: URL): Promise<File> {
  return new File([await (await fetch(url)).blob()], name);
}

const [digitsModel, digits, digitFile] = await Promise.all([
  fetchFile('digits.onnx', new URL('../digits/digits.onnx', import.meta.url)),
  fetchFile('calibration.npy', new URL('../digits/calibration.npy', import.meta.url)),
  fetchFile('digit.npy', new URL('../digits/digit.npy', import.meta.url)),
]);
const firstDigit = fromNpy(await digitFile.arrayBuffer());

function openDigits(): void {
  open({ file: digitsModel, externalData: [], digits }, async ({ session }) => {
    results.outputs.startOn(session);
    await inputs.startOn(session, [], firstDigit);
  });
}

byId('open-digits').onclick = openDigits;
onFilesChosen(byId('model-files'), useFiles);
onFilesChosen(byId('input-files'), useFiles);
onFilesChosen(byId('label-files'), useFiles);
byId('status').onclick = () => status.dismissProblem();
reproducible.onchange = () => open(model!, keepInputs);

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add('dragging');
};
document.ondragleave = () => document.body.classList.remove('dragging');
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove('dragging');
  scrollTo({ top: 0 });
  useFiles([...(event.dataTransfer?.files ?? [])]);
};

openDigits();
