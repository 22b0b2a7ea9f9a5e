import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

import sirv from 'sirv';

export interface Server {
  origin: string;
  close(): Promise<void>;
}

/** By URL path: contents, or a function that answers. */
export type Documents = Record<string, string | Uint8Array | RequestListener>;

export function pageWithScript(url: string): string {
  return `<!doctype html><link rel="icon" href="data:,"><script type="module" src="${url}"></script>`;
}

/** Serves folders by URL prefix, and documents, on loopback. */
export async function serve(
  folders: Record<string, string>,
  documents: Documents = {},
  headers: Record<string, string> = {},
): Promise<Server> {
  const mounts = Object.entries(folders).map(([prefix, folder]) => ({
    prefix,
    respond: sirv(folder, { dev: true }),
  }));
  const server = createServer((request, response) => {
    const url = request.url ?? '/';
    response.setHeaders(new Map(Object.entries(headers)));
    const mount = mounts.find(({ prefix }) => url.startsWith(`${prefix}/`));
    const [name = url] = url.split('?');
    if (Object.hasOwn(documents, name)) {
      const document = documents[name];
      response.setHeader('Content-Type', name.endsWith('.js') ? 'text/javascript' : 'text/html');
      if (typeof document === 'function') document(request, response);
      else response.end(document);
    } else if (mount) {
      request.url = url.slice(mount.prefix.length);
      mount.respond(request, response);
    } else {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    origin: `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}
