// Calls to the local launcher (src/cli/supervisor.ts). A deployment has none.
import type { Problem } from "../../../schemas/problem.ts";

async function ask<Answer>({ LAUNCHER, TOKEN = "" }: Env, path: string): Promise<Answer | undefined> {
  const response = await LAUNCHER?.fetch(`http://launcher/${path}`, { headers: { authorization: TOKEN } });
  return (await response?.json<Answer | null>()) ?? undefined;
}

export const askLauncher = (
  env: Env,
  path: "disk" | "health" | "make-room" | `erase/${string}`,
): Promise<Problem | undefined> => ask(env, path);

/** The ids of all owners' objects of one class. */
export const storedIds = async (env: Env, binding: string): Promise<string[]> =>
  (await ask<string[]>(env, `ids/${binding}`)) ?? [];
