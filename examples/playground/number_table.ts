// A tensor's values as a table, a page at a time. Its columns are the last axis.
import { button, element } from './elements.ts';
import { formatCount, formatNumber } from './formats.ts';

const ROWS_ON_A_PAGE = 12;
const MOST_COLUMNS = 24;
/** A longer axis is wrapped into rows of this many. */
const WRAPPED_COLUMNS = matchMedia('(width < 40rem)').matches ? 4 : 8;

function indexText(flat: number, dims: readonly number[]): string {
  const index = dims.map(
    (size, axis) => Math.floor(flat / dims.slice(axis + 1).reduce((a, b) => a * b, 1)) % size,
  );
  return `[${index.join()}]`;
}

export function numberTable(
  values: ArrayLike<number | bigint>,
  dims: readonly number[],
): HTMLElement {
  const length = dims.findLast((size) => size > 1) ?? 1;
  const columns = length <= MOST_COLUMNS ? length : WRAPPED_COLUMNS;
  const rowsPerAxis = Math.ceil(length / columns);
  const rows = (values.length / length) * rowsPerAxis;
  const pages = Math.ceil(rows / ROWS_ON_A_PAGE);

  const rowView = (row: number) => {
    const offset = (row % rowsPerAxis) * columns;
    const start = Math.floor(row / rowsPerAxis) * length + offset;
    const cells = Array.from({ length: Math.min(columns, length - offset) }, (_, column) =>
      element('td', formatNumber(values[start + column]!)),
    );
    return element('tr', element('th', indexText(start, dims)), ...cells);
  };
  const body = element('tbody');
  const field = Object.assign(element('input'), {
    type: 'number',
    min: '1',
    max: String(pages),
    ariaLabel: 'Page',
  });
  const turnTo = (wanted: number) => {
    const page = Math.min(Math.max(Math.round(wanted) || 1, 1), pages);
    const first = (page - 1) * ROWS_ON_A_PAGE;
    field.valueAsNumber = page;
    body.replaceChildren(
      ...Array.from({ length: Math.min(ROWS_ON_A_PAGE, rows - first) }, (_, row) =>
        rowView(first + row),
      ),
    );
  };
  field.onchange = () => turnTo(field.valueAsNumber);
  turnTo(1);
  const turner = (label: string, ariaLabel: string, step: number) =>
    Object.assign(
      button(label, () => turnTo(field.valueAsNumber + step)),
      { ariaLabel },
    );
  const pager = element(
    'div.row.pager',
    turner('‹', 'Previous page', -1),
    field,
    turner('›', 'Next page', 1),
    element('small', `of ${formatCount(pages, 'page')}`),
  );
  return element(
    'div.numbers',
    element('div.scroller', element('table', body)),
    ...(pages > 1 ? [pager] : []),
  );
}
