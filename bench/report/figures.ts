// Statistics, and numbers as the tables show them.

export const MEGABYTE = 1e6;

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
export const geometricMean = (values: number[]) =>
  Math.exp(sum(values.map(Math.log)) / values.length);

export const ratio = (value: number) => `${value.toFixed(2)}×`;
export const megabytes = (bytes: number) => (bytes / MEGABYTE).toFixed(1);
export const milliseconds = (value: number) =>
  Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);

/** Each group's geometric mean and least ratio, after so many empty cells. */
export function summaryRows(ratios: { group: string; value: number }[], gap: number): string[][] {
  const empty = Array<string>(gap).fill('');
  return [...new Set(ratios.map(({ group }) => group))].flatMap((name) => {
    const values = ratios.filter(({ group }) => group === name).map(({ value }) => value);
    return [
      [`${name}, geometric mean`, ...empty, ratio(geometricMean(values))],
      [`${name}, least`, ...empty, ratio(Math.min(...values))],
    ];
  });
}
