import { defineConfig } from "vite";
import { manual } from "./scripts/manual.ts";

// jco's output starts with a directive that means nothing to a browser. It imports node:fs only under Node.
const checks = { moduleLevelDirective: false };

export default defineConfig({
  // Relative addresses work under any base path.
  base: "./",
  plugins: [manual()],
  build: {
    // The content security policy allows no data: addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 700,
    // Older targets would replace light-dark() with something that the theme button cannot switch.
    target: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
    rolldownOptions: { checks },
  },
  worker: { format: "es", rolldownOptions: { checks, external: [/^node:/] } },
  preview: { host: "127.0.0.1" },
});
