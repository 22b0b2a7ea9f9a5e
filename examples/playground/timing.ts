// Times each layer of a model, and charts the times.
import type { InferenceSession } from 'twinfer';
import { runTraced, type TracedStep } from 'twinfer/experimental';

import { barChart } from './bar_chart.ts';
import { element, figures } from './elements.ts';
import { formatCount, formatPercent, formatTime } from './formats.ts';
import type { OperatorColors } from './operator_colors.ts';
import type { Feeds } from './tensor_files.ts';

// At least one run, and then as many as reach both least values, unless that takes too long.
const WARM_UP = { leastRuns: 2, leastMilliseconds: 150, mostMilliseconds: 1000 };
const MEASURING = { leastRuns: 5, leastMilliseconds: 500, mostMilliseconds: 3000 };

export interface Timing {
  steps: TracedStep[];
  runs: number;
}

/** Gives the number of runs. */
async function repeat(plan: typeof WARM_UP, run: () => Promise<void>): Promise<number> {
  const start = performance.now();
  for (let count = 1; ; count++) {
    await run();
    const limit = count < plan.leastRuns ? plan.mostMilliseconds : plan.leastMilliseconds;
    if (performance.now() - start >= limit) return count;
  }
}

/** Means, not best times: a small layer takes less than one tick of a browser's clock. */
export async function timeLayers(
  session: InferenceSession,
  feeds: Feeds,
  signal: AbortSignal,
): Promise<Timing> {
  // A step within a loop comes once for each turn.
  const totals = new Map<string, TracedStep>();
  const trace = async () => {
    signal.throwIfAborted();
    for (const step of (await runTraced(session, feeds)).steps) {
      const key = JSON.stringify([step.node, step.op]);
      totals.set(key, {
        ...step,
        milliseconds: step.milliseconds + (totals.get(key)?.milliseconds ?? 0),
      });
    }
  };
  await repeat(WARM_UP, trace);
  totals.clear();
  const runs = await repeat(MEASURING, trace);
  const steps = Array.from(totals.values(), (step) => ({
    ...step,
    milliseconds: step.milliseconds / runs,
  }));
  return { steps, runs };
}

function sharesByOperator(steps: TracedStep[], total: number, colors: OperatorColors): Node[] {
  const times = new Map<string, number>();
  for (const { op, milliseconds } of steps) times.set(op, (times.get(op) ?? 0) + milliseconds);
  const [strip, legend] = [element('div.strip'), element('ul.legend')];
  for (const [op, time] of [...times].sort((a, b) => b[1] - a[1])) {
    const [part, key] = [element('span'), element('i')];
    part.style.flexGrow = String((100 * time) / total);
    part.style.backgroundColor = key.style.backgroundColor = colors.of(op);
    strip.append(part);
    legend.append(element('li', key, op, ' ', element('small', formatPercent(time / total || 0))));
  }
  return [strip, legend];
}

export function timingView({ steps, runs }: Timing, colors: OperatorColors): Node[] {
  const total = steps.reduce((sum, step) => sum + step.milliseconds, 0);
  const slowestFirst = steps.toSorted((a, b) => b.milliseconds - a.milliseconds);
  return [
    figures({
      'All layers': formatTime(total),
      'After fusing': formatCount(steps.length, 'layer'),
      'Mean of': formatCount(runs, 'run'),
    }),
    ...sharesByOperator(steps, total, colors),
    barChart(
      slowestFirst.map(({ node, op, shape, milliseconds }) => ({
        label: node,
        detail: `${op} ${shape}`,
        length: milliseconds / slowestFirst[0]!.milliseconds || 0,
        value: formatTime(milliseconds),
        color: colors.of(op),
      })),
    ),
  ];
}
