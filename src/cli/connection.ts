// The service that a command talks to: the one at --url, or one of its own for as long as the command runs.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Covarium } from "../client/index.ts";
import { EXIT, Failure, failureOf, type Sources } from "./failure.ts";
import { processCount, startBuilt } from "./serve.ts";
import { note, progressBar } from "./terminal.ts";

export interface Connection {
  client: Covarium;
  /** Aborted by Ctrl-C. */
  signal: AbortSignal;
}

export interface ServiceOptions {
  url?: string;
  /** For an address that came with a link, and so may be anyone's. */
  withholdsKey?: boolean;
  processes?: number;
  /** The state of an earlier `covarium serve`. Default: a temporary folder. */
  state?: string;
}

function interruption(): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    if (controller.signal.aborted) process.exit(EXIT.interrupted);
    progressBar.clear();
    note("Stopping; press Ctrl-C again to leave at once");
    controller.abort(new Failure("Stopped", EXIT.interrupted));
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, interrupt);
  return controller.signal;
}

function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "covarium-run-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

export async function withService(
  { url, withholdsKey, processes, state }: ServiceOptions,
  sources: Sources,
  use: (connection: Connection) => Promise<void>,
): Promise<void> {
  const signal = interruption();
  const own = url
    ? undefined
    : await startBuilt({ port: 0, dataFolder: state ?? temporaryFolder(), processes: processes ?? processCount() });
  try {
    const client = new Covarium({
      url: own?.url ?? url,
      key: own || withholdsKey ? undefined : process.env.COVARIUM_KEY,
    });
    await use({ client, signal });
  } catch (error) {
    throw failureOf(error, sources);
  } finally {
    progressBar.clear();
    // This was its only client, whose stream of progress may still be open.
    await own?.stop(0);
  }
}
