// The public declarations of a header and those that it includes, one to a line, in order.
import { readFileSync } from 'node:fs';
import path from 'node:path';

function textOf(root: string, header: string, seen: Set<string>): string {
  if (seen.has(header)) return '';
  seen.add(header);
  return readFileSync(path.join(root, header), 'utf8')
    .replace(/\/\/.*/g, '')
    .replace(/^#include "(.*)"/gm, (_, included: string) => textOf(root, included, seen))
    .replace(/^#define (\w+ \S.*)/gm, 'define $1;')
    .replace(/^#.*|\[\[nodiscard\]\]/gm, '');
}

interface Scope {
  name: string;
  isHidden: boolean;
}

export function declarationsOf(root: string, header: string): string[] {
  const lines: string[] = [];
  const scopes: Scope[] = [];
  let statement = '';
  // Of braces that open no scope: an enum's list, an initializer or a function's body.
  let depth = 0;
  const end = () => {
    const text = statement.trim().replace(/\s+/g, ' ').replace(/\( /g, '(');
    const names = scopes.map(({ name }) => name).filter((name) => name && name !== 'twinfer');
    if (text && !scopes.some(({ isHidden }) => isHidden)) lines.push([...names, text].join(' :: '));
    statement = '';
  };

  for (const token of textOf(root, header, new Set()).split(/([{};]|public:|private:)/)) {
    const scope = /^\s*(?:namespace|(?:typedef )?struct|class|extern "C")\s*(\w*)/.exec(statement);
    if (token === '{' && depth === 0 && scope) {
      scopes.push({ name: scope[1]!, isHidden: scope[1] === 'engine' });
      statement = '';
    } else if (depth === 0 && (token === 'public:' || token === 'private:')) {
      scopes.at(-1)!.isHidden = token === 'private:';
    } else if (depth === 0 && token === '}') {
      scopes.pop();
    } else if (depth === 0 && token === ';') {
      end();
    } else {
      statement += token;
      depth += Number(token === '{') - Number(token === '}');
      if (token === '}' && depth === 0 && /\)[^=(]*{[^{]*$/.test(statement)) {
        statement = statement.replace(/(?<=\))(?: : [^]*| *{[^{]*)$|{[^{]*$/, '');
        end();
      }
    }
  }
  return lines;
}
