import { byId, problem, type Child } from './elements.ts';

/** A part of the page that shows the result, or the error, of the latest work that it was given. */
export class Panel {
  readonly #element: HTMLElement;
  #latest = new AbortController();

  constructor(id: string) {
    this.#element = byId(id);
    this.#element.classList.add('panel');
  }

  /** Stops any work. */
  show(...children: Child[]): void {
    this.#latest.abort();
    this.#element.ariaBusy = 'false';
    this.#element.replaceChildren(...children);
    // On a phone, the cause of an error is often a screen away from it.
    this.#element.querySelector('.problem')?.scrollIntoView({ block: 'nearest' });
  }

  dismissProblem(): void {
    this.#element.querySelector('.problem')?.remove();
  }

  /** Without `meanwhile`, what is there fades until the work ends. */
  async showWork(
    work: (signal: AbortSignal) => Promise<Child[]>,
    meanwhile?: Child,
  ): Promise<void> {
    this.#latest.abort();
    const { signal } = (this.#latest = new AbortController());
    this.#element.ariaBusy = String(meanwhile === undefined);
    if (meanwhile !== undefined) this.#element.replaceChildren(meanwhile);
    const children = await work(signal).catch((error: unknown) => [problem(error)]);
    if (!signal.aborted) this.show(...children);
  }
}
