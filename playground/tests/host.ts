// A plain static host, which serves the built site under a base path.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";

const BASE = "/some/base/path/";
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export interface Served {
  /** The method and the path. */
  request: string;
  body: Buffer | undefined;
}

export async function startHost() {
  const served: Served[] = [];
  const server = createServer(async ({ method, url = "" }, response) => {
    const file = url === BASE ? "index.html" : url.startsWith(BASE) ? url.slice(BASE.length) : "missing";
    const body = await readFile(new URL(`../dist/${file}`, import.meta.url)).catch(() => undefined);
    served.push({ request: `${method} ${url}`, body });
    const type = TYPES[extname(file)] ?? "text/plain";
    response.writeHead(body ? 200 : 404, { "content-type": type }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${BASE}`,
    served,
    stop: () => server.close().closeAllConnections(),
  };
}
