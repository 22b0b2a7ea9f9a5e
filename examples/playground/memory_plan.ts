// Draws the arena: each block of memory over the steps that it lives for.
import type { InferenceSession } from 'twinfer';
import type { MemoryPlan } from 'twinfer/experimental';

import { element, figures } from './elements.ts';
import { formatBytes } from './formats.ts';
import type { OperatorColors } from './operator_colors.ts';

const HINT =
  'Each box is a tensor, colored by the operator that makes it. Point at one, or tap it.';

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
  const captions = new Map<HTMLElement, string>();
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
    const life = `layers ${firstStep + 1} to ${lastStep + 1}`;
    captions.set(box, `${node} (${op} ${shape}): ${formatBytes(bytes)}, ${life}`);
    arena.append(box);
  }
  const choose = (box: HTMLElement) => {
    arena.querySelector('.chosen')?.classList.remove('chosen');
    box.classList.add('chosen');
    caption.textContent = captions.get(box)!;
  };
  for (const box of captions.keys()) box.onpointerenter = () => choose(box);
  // Many boxes are narrower than a finger, so a tap takes the nearest.
  arena.onclick = ({ clientX: x, clientY: y }) => {
    const distances = Array.from(captions.keys(), (box) => {
      const { left, right, top, bottom } = box.getBoundingClientRect();
      return {
        box,
        distance: Math.hypot(Math.max(left - x, x - right, 0), Math.max(top - y, y - bottom, 0)),
      };
    });
    choose(distances.reduce((a, b) => (b.distance < a.distance ? b : a)).box);
    caption.scrollIntoView({ block: 'nearest' });
  };
  const marks = (...labels: string[]) => labels.map((label) => element('span', label));
  const plan = element(
    'div.plan',
    element('div.axis.offsets', ...marks(formatBytes(arenaBytes), 'offset', '0')),
    arena,
    element('div.axis.steps', ...marks('layer 1', 'time →', `layer ${steps.length}`)),
  );
  return [totals, element('figure', plan, caption)];
}
