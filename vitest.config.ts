import { defineConfig } from "vitest/config";

/** These need Chromium or the npm registry, and so run only when their mode is asked for. */
const APART = ["browser", "package"];

export default defineConfig(({ mode }) => ({
  plugins: [
    {
      name: "example-files-as-text",
      transform: (text, path) => (/\.(csv|mod)$/.test(path) ? `export default ${JSON.stringify(text)}` : undefined),
    },
  ],
  test: {
    include: [APART.includes(mode) ? `test/${mode}/*.test.ts` : "test/**/*.test.ts"],
    exclude: APART.filter((name) => name !== mode).map((name) => `test/${name}/**`),
    globalSetup: mode === "browser" ? "test/browser/build.ts" : [],
    // By default one core is left idle, which on two cores doubles the time.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}));
