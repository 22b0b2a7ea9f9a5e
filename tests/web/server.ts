import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

import sirv from 'sirv';

export interface Server {
  origin: string;
  close(): Promise<void>;
}

/** Serves folders by URL prefix, and documents by URL path, on loopback. */
export async function serve(
  folders: Record<string, string>,
  documents: Record<string, string | Uint8Array> = {},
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
    if (Object.hasOwn(documents, url)) {
      response.setHeader('Content-Type', url.endsWith('.js') ? 'text/javascript' : 'text/html');
      response.end(documents[url]);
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
