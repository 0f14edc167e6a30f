// Jobs in the command's own process.
import { version } from "../../package.json";
import type { JobStatus } from "../../schemas/job.ts";
import { parse } from "../../schemas/parse.ts";
import { DataReportRequest, Units } from "../../schemas/report.ts";
import { ValidateRequest } from "../../schemas/validation.ts";
import { run } from "../engine.ts";
import type { JobSpec } from "../tools/index.ts";
import { inlineOnly, requestOf } from "../tools/request.ts";
import { runOf } from "../tools/runs/record.ts";
import type { Runner } from "./runner.ts";
import { processCount } from "./settings.ts";
import { progressBar } from "./terminal.ts";
import { onThreads } from "./threads.ts";

export const localRunner = (signal: AbortSignal, threads = processCount()): Runner => ({
  async validate(given) {
    const request = parse(ValidateRequest, given);
    const { validate } = await import("../tools/validate/validate.ts");
    return validate(inlineOnly(request, []));
  },
  async dataReport(request, units) {
    const { dataReport } = await import("../reports/data-report.ts");
    return dataReport(inlineOnly(parse(DataReportRequest, request), ["data"]), Units.parse(units));
  },
  async run(request, names) {
    const created = new Date().toISOString();
    let spec: JobSpec;
    let tasks: JobStatus["tasks"];
    const result = await run(request, {
      signal,
      onProgress(progress) {
        tasks = progress.tasks;
        progressBar.draw(request.kind, progress);
      },
      drive(own, options) {
        spec = own;
        return onThreads(own, options, threads);
      },
    });
    const finished = new Date().toISOString();
    (process as NodeJS.EventEmitter).emit("covarium:analysed");
    return {
      result,
      async files(units) {
        const [{ finishedReport }, { filesOf }] = [
          await import("../reports/report.ts"),
          await import("../reports/files.ts"),
        ];
        const inputHash = process.getBuiltinModule("node:crypto").hash("sha256", JSON.stringify(spec));
        const id = inputHash.slice(0, 32);
        const job: JobStatus = {
          id,
          kind: spec.kind,
          state: "done",
          ...names,
          run: runOf(requestOf(spec), result),
          inputHash,
          version,
          created,
          finished,
          tasks,
        };
        return filesOf(finishedReport(job, spec, result, Units.parse(units), Infinity));
      },
    };
  },
});
