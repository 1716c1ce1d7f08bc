/** A browser that blocks storage throws, and what was to be kept then lasts for this visit. */
export function withStorage<T>(use: () => T): T | null {
  try {
    return use();
  } catch {
    return null;
  }
}
