import { button, byId, problem, type Child } from './elements.ts';

/**
 * On a phone, an error is often a screen away from its cause. Until it has been seen, its first
 * line stands at the top, as a button that goes to it.
 */
function pointTo(error: Element): void {
  const pointer = button(error.textContent.split('\n')[0]!, () =>
    error.scrollIntoView({ block: 'center' }),
  );
  pointer.className = 'pointer';
  const remove = () => {
    pointer.remove();
    sight.disconnect();
    removal.disconnect();
  };
  const sight = new IntersectionObserver(
    (entries) =>
      entries.some(({ intersectionRatio }) => intersectionRatio >= 0.5)
        ? remove()
        : document.body.append(pointer),
    { threshold: 0.5 },
  );
  const removal = new MutationObserver(() => error.isConnected || remove());
  sight.observe(error);
  removal.observe(error.parentElement!, { childList: true });
}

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
    const error = this.#element.querySelector('main .problem');
    if (error) pointTo(error);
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
