export const MiB = 1 << 20;

/** Of one editor's files together, or of what a link unpacks to. */
export const MAX_TEXT_BYTES = 4 * MiB;

/** In one editor. */
export const MAX_FILES = 2000;

/** Of the files and folders that the search of a dropped folder passes. */
export const MAX_ENTRIES = 50_000;

/** Of fetching the engine, or the transpiler. */
export const DOWNLOAD_SECONDS = 90;

/** Of one call into a module that somebody brought. A browser has no fuel to count. */
export const CALL_SECONDS = 5;

/** How often one result waits that long for a module: for the topics of one namespace, and in all. */
export const MOST_OVERDUE = { inNamespace: 2, inAll: 6 };

/** Of work on one result that shows no progress, or of transpiling one module. */
export const JOB_SECONDS = 60;

// These are the sandbox's figures.
export const MAX_MODULE_BYTES = 64 * MiB;
export const MAX_MEMORY_BYTES = { policy: 128 * MiB, converter: 256 * MiB };
export const MAX_LOG_BYTES = 16 << 10;
export const MAX_RANDOM_BYTES = 64 << 10;
