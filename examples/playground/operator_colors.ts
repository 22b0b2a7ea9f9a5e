// style.css has --series-0 to --series-6.
const SERIES = 7;

/** Gives each operator one color in all the charts. Those asked for last share a gray. */
export class OperatorColors {
  readonly #places = new Map<string, number>();

  of(op: string): string {
    const place = this.#places.get(op) ?? this.#places.size;
    this.#places.set(op, place);
    return place < SERIES ? `var(--series-${place})` : 'var(--series-rest)';
  }
}
