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
