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

async function repeat<Result>(plan: typeof WARM_UP, run: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  const start = performance.now();
  for (;;) {
    const count = results.push(await run());
    const limit = count < plan.leastRuns ? plan.mostMilliseconds : plan.leastMilliseconds;
    if (performance.now() - start >= limit) return results;
  }
}

/** Means, not best times: a small layer takes less than one tick of a browser's clock. */
export async function timeLayers(
  session: InferenceSession,
  feeds: Feeds,
  signal: AbortSignal,
): Promise<Timing> {
  const trace = async () => {
    signal.throwIfAborted();
    return (await runTraced(session, feeds)).steps;
  };
  await repeat(WARM_UP, trace);
  const runs = await repeat(MEASURING, trace);
  const steps = runs[0]!.map((step, index) => {
    const total = runs.reduce((sum, run) => sum + (run[index]?.milliseconds ?? 0), 0);
    return { ...step, milliseconds: total / runs.length };
  });
  return { steps, runs: runs.length };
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
