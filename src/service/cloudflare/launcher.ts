// Calls to the local launcher (src/cli/supervisor.ts). A deployment has none.
import type { Problem } from "../../../schemas/problem.ts";

export async function askLauncher(
  { LAUNCHER, TOKEN = "" }: Env,
  path: "disk" | "health" | "make-room" | `erase/${string}`,
): Promise<Problem | undefined> {
  const response = await LAUNCHER?.fetch(`http://launcher/${path}`, { headers: { authorization: TOKEN } });
  return (await response?.json<Problem | null>()) ?? undefined;
}
