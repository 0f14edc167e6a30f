export const isLocal = (env: Env): boolean => env.FIT_PROCESSES !== undefined;

export const DAY_MS = 86_400_000;

/** When something that was finished at `time` is to be deleted, if ever. */
export const expiryOf = ({ RETENTION_DAYS }: Env, time: string): number =>
  Date.parse(time) + (Number(RETENTION_DAYS) || Infinity) * DAY_MS;
