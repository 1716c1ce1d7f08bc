// What a policy finds around it, beside the language itself.

declare var console: Record<"log" | "debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

declare module "wasi:cli/stderr@0.2.12" {
  const stderr: { getStderr(): Disposable & { blockingWriteAndFlush(bytes: Uint8Array): void } };
  export default stderr;
}
