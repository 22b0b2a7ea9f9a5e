// Builds the page's elements. A string always becomes text, so no name in a model can be markup.

export type Child = Node | string;

/** `selector` is a tag and its classes, such as "p.note". */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  selector: Tag | `${Tag}.${string}`,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag as Tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

export function byId<Found extends HTMLElement = HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(element('button', label), { type: 'button', onclick });
}

export function downloadButton(
  name: string,
  contents: () => BlobPart | Promise<BlobPart>,
  label = name,
): HTMLButtonElement {
  const save = async () => {
    const href = URL.createObjectURL(new Blob([await contents()]));
    Object.assign(element('a'), { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  const made = button(label, () => void save());
  made.className = 'download';
  made.ariaLabel = `Download ${name}`;
  return made;
}

export function onFilesChosen(input: HTMLInputElement, use: (files: File[]) => void): void {
  input.addEventListener('change', () => {
    const files = [...(input.files ?? [])];
    // Or choosing the same file again would be no change.
    input.value = '';
    if (files.length > 0) use(files);
  });
}

/** Large values, each under its label. */
export function figures(values: Record<string, string>): HTMLElement {
  const pairs = Object.entries(values).map(([label, value]) =>
    element('div', element('dt', label), element('dd', value)),
  );
  return element('dl.figures', ...pairs);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function problem(error: unknown): HTMLElement {
  return Object.assign(element('p.problem', messageOf(error)), { role: 'alert' });
}

export function captioned(view: HTMLElement, caption: string): HTMLElement {
  return element('figure', view, element('figcaption', caption));
}

/** Shows each label whose `data-for` is true here. The others' fields are disabled. */
export function showFieldsFor(form: HTMLFormElement, uses: Record<string, boolean>): void {
  for (const label of form.querySelectorAll<HTMLLabelElement>('label[data-for]')) {
    label.hidden = (label.control as HTMLInputElement).disabled = !uses[label.dataset.for!];
  }
}

/** With commas or spaces between them. Nothing if there is none. */
export function numbersIn(text: string): number[] | undefined {
  const words = text.split(/[\s,]+/).filter(Boolean);
  return words.length > 0 ? words.map(Number) : undefined;
}
