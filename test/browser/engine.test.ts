// npm run test:browser: the built library in a worker of Chromium's.
import { join } from "node:path";
import { expect, test } from "vitest";
import { launchChromium } from "../../bench/chromium.mjs";
import text from "../../examples/oral.csv";
import nonmem from "../../examples/oral.mod";
import { run } from "../../src/engine.ts";
import { root } from "../cli/command.ts";

const WORKER = `
import { run } from "./engine.js";

let compiled = 0;
WebAssembly.Module = new Proxy(WebAssembly.Module, { construct: (Module, args) => (compiled++, new Module(...args)) });
const controller = new AbortController();
onmessage = ({ data }) =>
  data === "stop"
    ? controller.abort("stopped")
    : run(data, { signal: controller.signal, onProgress: ({ tasks }) => postMessage({ tasks }) }).then(
        (result) => postMessage({ result, compiled }),
        (reason) => postMessage({ reason }),
      );`;

test("a worker fits as Node does, with WebAssembly, and a message stops a long run", async ({ onTestFinished }) => {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const context = await browser.newContext();
  await context.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "" });
    if (pathname === "/own.js") return route.fulfill({ contentType: "text/javascript", body: WORKER });
    return route.fulfill({ path: join(root, "dist", pathname) });
  });
  const page = await context.newPage();
  await page.goto("http://127.0.0.1/");
  const inWorker = (request) =>
    page.evaluate(
      (own) =>
        new Promise((resolve, reject) => {
          const worker = new Worker("own.js", { type: "module" });
          worker.onerror = reject;
          worker.onmessage = ({ data }) => {
            if (!data.tasks) resolve(data);
            else if (own.kind === "bootstrap") worker.postMessage("stop");
          };
          worker.postMessage(own);
        }),
      request,
    );

  const request = { kind: "fit", model: { nonmem }, data: { text } };
  expect((await inWorker(request)).result.ofv).toBeCloseTo((await run(request)).ofv, 6);
  // Only a method that takes one subject at a time has its model compiled.
  const laplace = { ...request, options: { method: "laplace" } };
  const { result, compiled } = await inWorker(laplace);
  expect(result.ofv).toBeCloseTo((await run(laplace)).ofv, 6);
  expect(compiled).toBeGreaterThan(0);
  expect(await inWorker({ ...request, kind: "bootstrap", samples: 2000 })).toEqual({ reason: "stopped" });
});
