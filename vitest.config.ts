import { defineConfig } from "vitest/config";

/** These need Chromium or the npm registry, and so run only when their mode is asked for. */
const APART = ["browser", "package"];

/** These mock nothing, so they share one import of the engine, which takes longer than most of them. */
const ENGINE =
  "test/{data,estimation,formats,language,model,numerics,prediction,simulation,tools,workflow}/**/*.test.ts";

export default defineConfig(({ mode }) => ({
  plugins: [
    {
      name: "example-files-as-text",
      transform: (text, path) => (/\.(csv|mod)$/.test(path) ? `export default ${JSON.stringify(text)}` : undefined),
    },
  ],
  test: {
    ...(APART.includes(mode)
      ? { include: [`test/${mode}/*.test.ts`] }
      : {
          projects: [
            { extends: true, test: { name: "engine", include: [ENGINE], isolate: false } },
            {
              extends: true,
              test: { name: "service", include: ["test/**/*.test.ts"], exclude: [ENGINE, `test/{${APART}}/**`] },
            },
          ],
        }),
    globalSetup: mode === "browser" ? "test/browser/build.ts" : [],
    // By default one core is left idle, which on two cores doubles the time.
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
}));
