// WASI 0.2 with nothing behind it, as in host/sandbox/src/wasi.rs. jco's own shim has real
// clocks, real randomness and HTTP, so verdicts would differ and text could leave the browser.

import { MAX_LOG_BYTES, MAX_RANDOM_BYTES } from "../limits.ts";

/** jco turns an exception with a payload into the `err` of a WIT result. */
function refuse(payload: unknown): never {
  throw Object.assign(new Error("refused"), { payload });
}

class Pollable {
  ready = () => true;
  block() {}
}

class InputStream {
  read = () => refuse({ tag: "closed" });
  blockingRead = this.read;
  skip = this.read;
  blockingSkip = this.read;
  subscribe = () => new Pollable();
}

class OutputStream {
  #log: number[];

  constructor(log: number[]) {
    this.#log = log;
  }

  write = (bytes: Uint8Array) => {
    if (this.#log.length + bytes.length > MAX_LOG_BYTES) refuse({ tag: "closed" });
    this.#log.push(...bytes);
  };
  blockingWriteAndFlush = this.write;
  checkWrite = () => BigInt(MAX_LOG_BYTES - this.#log.length || refuse({ tag: "closed" }));
  flush() {}
  blockingFlush() {}
  subscribe = () => new Pollable();
}

class Network {}

/** The bytes that the sandbox's generator gives, in its order. */
class FixedRandom {
  #drawn = 0;

  bytes = (length: bigint) => {
    if (length > MAX_RANDOM_BYTES) throw new Error(`asked for more than ${MAX_RANDOM_BYTES} random bytes`);
    return Uint8Array.from({ length: Number(length) }, () => Number(this.#draw(4) & 0xffn));
  };

  u64 = () => this.#draw(8);

  #draw(bytes: number): bigint {
    let value = 0n;
    for (let n = 0; n < bytes; n++) value = (value << 8n) | BigInt(((this.#drawn++ % 251) * 167) % 256);
    return value;
  }
}

type Interface = Record<string | symbol, unknown>;

/** What one call sees. */
export class Wasi {
  #log: number[] = [];

  log(): string {
    return new TextDecoder().decode(new Uint8Array(this.#log));
  }

  /** Whatever is not listed here can be imported, and traps when it is used. */
  imports(): object {
    const known = this.#interfaces();
    const members = (name: string) =>
      new Proxy(known[name] ?? {}, {
        get: (listed, member) =>
          listed[member] ??
          function unavailable() {
            throw new Error(`called ${String(member)} of ${name}, which has nothing behind it`);
          },
      });
    return new Proxy({}, { get: (_, name) => members(String(name)) });
  }

  #interfaces(): Record<string, Interface> {
    const output = () => new OutputStream(this.#log);
    const atOnce = () => new Pollable();
    const denied = () => refuse("access-denied");
    const nothing = () => undefined;
    const [secure, insecure] = [new FixedRandom(), new FixedRandom()];
    return {
      "wasi:cli/environment": { getEnvironment: () => [], getArguments: () => [], initialCwd: nothing },
      "wasi:cli/stdin": { getStdin: () => new InputStream() },
      "wasi:cli/stdout": { getStdout: output },
      "wasi:cli/stderr": { getStderr: output },
      "wasi:cli/terminal-stdin": { getTerminalStdin: nothing },
      "wasi:cli/terminal-stdout": { getTerminalStdout: nothing },
      "wasi:cli/terminal-stderr": { getTerminalStderr: nothing },
      "wasi:clocks/monotonic-clock": {
        now: () => 0n,
        resolution: () => 1n,
        subscribeDuration: atOnce,
        subscribeInstant: atOnce,
      },
      "wasi:clocks/wall-clock": {
        now: () => ({ seconds: 0n, nanoseconds: 0 }),
        resolution: () => ({ seconds: 1n, nanoseconds: 0 }),
      },
      "wasi:filesystem/preopens": { getDirectories: () => [] },
      "wasi:filesystem/types": { filesystemErrorCode: nothing },
      "wasi:io/poll": { Pollable, poll: (all: Pollable[]) => Uint32Array.from(all.keys()) },
      "wasi:io/streams": { InputStream, OutputStream },
      "wasi:random/random": { getRandomBytes: secure.bytes, getRandomU64: secure.u64 },
      "wasi:random/insecure": { getInsecureRandomBytes: insecure.bytes, getInsecureRandomU64: insecure.u64 },
      "wasi:random/insecure-seed": { insecureSeed: () => [0n, 0n] },
      "wasi:sockets/network": { Network },
      "wasi:sockets/instance-network": { instanceNetwork: () => new Network() },
      "wasi:sockets/ip-name-lookup": { resolveAddresses: () => refuse("permanent-resolver-failure") },
      "wasi:sockets/tcp-create-socket": { createTcpSocket: denied },
      "wasi:sockets/udp-create-socket": { createUdpSocket: denied },
    };
  }
}
