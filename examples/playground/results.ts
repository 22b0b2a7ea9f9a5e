// Runs the open model on its inputs, and fills the panels that depend on them.
import { memoryPlan, outline, type ModelOutline } from 'twinfer/experimental';

import { barChart } from './bar_chart.ts';
import { element, figures, messageOf } from './elements.ts';
import type { Feeding } from './feeding.ts';
import { formatCount, formatList } from './formats.ts';
import { memoryView } from './memory_plan.ts';
import type { Model } from './model.ts';
import { OperatorColors } from './operator_colors.ts';
import { OutputViewer } from './output_viewer.ts';
import { Panel } from './panel.ts';
import { reproductionView } from './reproduction.ts';
import { timeLayers, timingView } from './timing.ts';

function operatorsView({ operators, parameters }: ModelOutline): Node[] {
  const most = operators[0]?.nodes ?? 1;
  return [
    figures({
      Nodes: formatCount(operators.reduce((sum, { nodes }) => sum + nodes, 0)),
      Parameters: formatCount(parameters),
    }),
    barChart(
      operators.map(({ op, nodes }) => ({
        label: op,
        length: nodes / most,
        value: formatCount(nodes),
        color: 'var(--series-rest)',
      })),
    ),
  ];
}

function explained(error: unknown, madeUp: readonly string[]): Error {
  const advice =
    `The model cannot run on the made-up values of ${formatList(madeUp)}. ` +
    'Under Inputs, give it other sizes or values, or real files.\n';
  return new Error((madeUp.length > 0 ? advice : '') + messageOf(error), { cause: error });
}

export class Results {
  readonly outputs = new OutputViewer();
  readonly #reproduction = new Panel('reproduction');
  readonly #timing = new Panel('timing');
  readonly #memory = new Panel('memory');
  readonly #operators = new Panel('operators');
  #outlined = Promise.resolve();
  #measured: { model: Model; shapes: string } | undefined;

  update(model: Model, feeding: Feeding | undefined): void {
    const { feeds = {}, madeUp = [] } = feeding ?? {};
    const running = this.outputs.update(model.session, feeding, (error) =>
      explained(error, madeUp),
    );
    const unlessFailed =
      (work: (signal: AbortSignal) => Promise<Node[]>) => (signal: AbortSignal) =>
        running.then(
          () => work(signal),
          () => [element('p.note', 'This needs inputs that the model can run on.')],
        );
    void this.#reproduction.showWork(
      unlessFailed(async () => reproductionView(model, feeds, await running)),
    );

    // Times and plans follow from the inputs' shapes, and from the scalars that choose a branch. So
    // drawing a digit does not renew them.
    const shapes = JSON.stringify(
      Object.values(feeds).map(({ type, dims, size, data }) => [
        type,
        dims,
        size === 1 && String(data[0]),
      ]),
    );
    if (this.#measured?.model === model && this.#measured.shapes === shapes) return;
    const measured = (this.#measured = { model, shapes });
    running.catch(() => (measured.shapes = ''));

    // One piece of work at a time, so that the others do not disturb the times.
    const colors = new OperatorColors();
    const timed = this.#timing.showWork(
      unlessFailed(async (signal) => {
        await this.#outlined;
        return timingView(await timeLayers(model.session, feeds, signal), colors);
      }),
    );
    void this.#memory.showWork(
      unlessFailed(async (signal) => {
        await timed;
        const { file, externalData, session } = model;
        const plan = await memoryPlan(file, feeds, { externalData, signal });
        return memoryView(plan, await session.memory(), colors);
      }),
    );
  }

  showOperators({ file }: Model): void {
    this.#outlined = this.#operators.showWork(async (signal) =>
      operatorsView(await outline(file, { signal })),
    );
  }
}
