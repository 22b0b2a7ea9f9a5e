// Draws the arena: each block of memory over the steps that it lives for.
import type { InferenceSession } from 'twinfer';
import type { MemoryPlan } from 'twinfer/experimental';

import { element, figures } from './elements.ts';
import { formatBytes } from './formats.ts';
import type { OperatorColors } from './operator_colors.ts';

const HINT = 'Each box is a tensor, colored by the operator that makes it. Point at one.';

const percent = (share: number) => `${100 * share}%`;

export function memoryView(
  { steps, blocks }: MemoryPlan,
  { weightBytes }: InferenceSession.MemoryUse,
  colors: OperatorColors,
): Node[] {
  const arenaBytes = blocks.reduce((end, { offset, bytes }) => Math.max(end, offset + bytes), 0);
  const totals = figures({
    Arena: formatBytes(arenaBytes),
    'Without reuse': formatBytes(blocks.reduce((sum, { bytes }) => sum + bytes, 0)),
    'Packed weights': formatBytes(weightBytes),
  });
  if (arenaBytes === 0) return [totals, element('p.note', 'No tensor lives between two layers.')];

  const caption = element('figcaption', HINT);
  const arena = element('div.arena');
  arena.onpointerleave = () => (caption.textContent = HINT);
  for (const { offset, bytes, firstStep, lastStep } of blocks) {
    const { node, op, shape } = steps[firstStep]!;
    const box = element('div.block', element('span.tail', element('bdi', node)));
    Object.assign(box.style, {
      left: percent(firstStep / steps.length),
      width: percent((lastStep + 1 - firstStep) / steps.length),
      bottom: percent(offset / arenaBytes),
      height: percent(bytes / arenaBytes),
      backgroundColor: colors.of(op),
    });
    box.onpointerenter = () => {
      const life = `layers ${firstStep + 1} to ${lastStep + 1}`;
      caption.textContent = `${node} (${op} ${shape}): ${formatBytes(bytes)}, ${life}`;
    };
    arena.append(box);
  }
  const marks = (...labels: string[]) => labels.map((label) => element('span', label));
  const plan = element(
    'div.plan',
    element('div.axis.offsets', ...marks(formatBytes(arenaBytes), 'offset', '0')),
    arena,
    element('div.axis.steps', ...marks('layer 1', 'time →', `layer ${steps.length}`)),
  );
  return [totals, element('figure', plan, caption)];
}
