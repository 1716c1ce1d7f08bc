export const MiB = 1 << 20;

/** Of one editor's text, one dropped manifest, or what a link unpacks to. */
export const MAX_TEXT_BYTES = 4 * MiB;

/** Of one call into a module that somebody brought. A browser has no fuel to count. */
export const CALL_SECONDS = 5;

/** Of all the work for one result, or of transpiling one module. */
export const JOB_SECONDS = 60;

// These are the sandbox's figures.
export const MAX_MODULE_BYTES = 64 * MiB;
export const MAX_MEMORY_BYTES = { policy: 128 * MiB, converter: 256 * MiB };
export const MAX_LOG_BYTES = 16 << 10;
export const MAX_RANDOM_BYTES = 64 << 10;
