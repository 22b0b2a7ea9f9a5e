// Evaluates expressions in a browser that has no driver. Each goes as a module of the page's own
// origin, which a strict content security policy allows.
import { EventEmitter, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';

import { pageWithScript, type Documents } from '../../harness/server.ts';

export const POLLING_PAGE = '/polling/index.html';

const LOOP = `for (let id = 0; ; id++) {
  const { evaluate } = await import('/polling/expression.js?' + id);
  const post = (answer) =>
    fetch('/polling/answer', { method: 'POST', body: JSON.stringify({ id, ...answer }) });
  evaluate().then((value) => post({ value }), (error) => post({ error: String(error) }));
}`;

interface Answer {
  id: number;
  value?: unknown;
  error?: string;
}

export class PollingPage {
  readonly documents: Documents = {
    [POLLING_PAGE]: pageWithScript('/polling/loop.js'),
    '/polling/loop.js': LOOP,
    '/polling/expression.js': (request, response) => void this.sendExpression(request, response),
    '/polling/answer': (request, response) => void this.takeAnswer(request, response),
  };
  private readonly expressions: string[] = [];
  private readonly events = new EventEmitter();

  async evaluate(expression: string): Promise<unknown> {
    const id = this.expressions.push(expression) - 1;
    this.events.emit('expression');
    const [{ value, error }] = (await once(this.events, `answer ${String(id)}`)) as [Answer];
    if (error !== undefined) throw new Error(error);
    return value;
  }

  private async sendExpression({ url = '' }: IncomingMessage, response: ServerResponse) {
    const id = Number(url.split('?')[1]);
    while (id >= this.expressions.length) await once(this.events, 'expression');
    response.end(`export const evaluate = async () => (${String(this.expressions[id])});`);
  }

  private async takeAnswer(request: IncomingMessage, response: ServerResponse) {
    const answer = (await json(request)) as Answer;
    response.end();
    this.events.emit(`answer ${String(answer.id)}`, answer);
  }
}
