// Threads start from the command's own script, and so share its cache of compiled code.
import { isMainThread } from "node:worker_threads";

if (isMainThread) import("./main.ts");
else import("./threads.ts").then(({ serveCalls }) => serveCalls());
