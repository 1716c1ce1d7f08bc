import { downloadFailure } from "./errors.ts";
import { DOWNLOAD_SECONDS } from "./limits.ts";
import { toast } from "./ui/toast.ts";

const SLOW_SECONDS = 8;

/** Says so when a download is slow, and gives up on one that hangs. Call the result when it is over. */
export function watchDownload(what: string, giveUp: (message: string) => void): () => void {
  const message = downloadFailure(what, `did not finish in ${DOWNLOAD_SECONDS} s`);
  const timers = [
    window.setTimeout(() => toast(`Still downloading ${what}…`), SLOW_SECONDS * 1000),
    window.setTimeout(giveUp, DOWNLOAD_SECONDS * 1000, message),
  ];
  return () => timers.forEach(clearTimeout);
}

/** For a part of the page that is imported when it is first needed. */
export function downloaded<Part>(what: string, part: Promise<Part>): Promise<Part> {
  return new Promise((resolve, reject) => {
    const over = watchDownload(what, (message) => reject(new Error(message)));
    // A browser remembers an import that failed.
    const failed = () => reject(new Error(`${downloadFailure(what)} It may take a reload, which keeps your work.`));
    part.then(resolve, failed).finally(over);
  });
}
