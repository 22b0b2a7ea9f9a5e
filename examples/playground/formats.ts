const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function formatBytes(bytes: number): string {
  if (bytes < 999.5) return `${bytes} B`;
  if (bytes < 999.5e3) return `${THREE_DIGITS.format(bytes / 1e3)} kB`;
  return `${THREE_DIGITS.format(bytes / 1e6)} MB`;
}

export function formatTime(milliseconds: number): string {
  if (milliseconds < 0.9995) return `${THREE_DIGITS.format(milliseconds * 1e3)} µs`;
  return `${THREE_DIGITS.format(milliseconds)} ms`;
}

export function formatPercent(share: number): string {
  return `${(100 * share).toFixed(share < 0.001 && share > 0 ? 2 : 1)}%`;
}

export function formatShape(shape: readonly (number | string)[]): string {
  return `[${shape.map((size) => (size === '' ? '?' : size)).join()}]`;
}

export function formatCount(count: number, noun?: string): string {
  const digits = count.toLocaleString('en');
  return noun === undefined ? digits : `${digits} ${noun}${count === 1 ? '' : 's'}`;
}

/** A whole number keeps all its digits. */
export function formatNumber(value: number | bigint, digits = 4): string {
  if (typeof value === 'bigint' || Number.isSafeInteger(value) || !Number.isFinite(value))
    return String(value);
  const size = Math.abs(value);
  return size < 1e-3 || size >= 1e6
    ? value.toExponential(digits - 2)
    : String(Number(value.toPrecision(digits)));
}

/** Such as `"a", "b" and 3 more`. */
export function formatList(names: readonly string[], most = 4): string {
  const listed = names
    .slice(0, most)
    .map((name) => `"${name}"`)
    .join(', ');
  return names.length > most ? `${listed} and ${names.length - most} more` : listed;
}

/** Of the finite values. Both are 0 if there is none. */
export function rangeOf(values: ArrayLike<number | bigint>): [least: number, most: number] {
  let [least, most] = [Infinity, -Infinity];
  for (let index = 0; index < values.length; index++) {
    const value = Number(values[index]);
    if (!Number.isFinite(value)) continue;
    least = Math.min(least, value);
    most = Math.max(most, value);
  }
  return least <= most ? [least, most] : [0, 0];
}
