export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The fault of the site or the network, which must not read like one of the visitor's files. */
export function downloadFailure(what: string, how = "failed"): string {
  return `The download of ${what} ${how}. Nothing is wrong with your input. Check the connection, and try again.`;
}
