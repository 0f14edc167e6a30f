export const isLocal = (env: Env): boolean => env.FIT_PROCESSES !== undefined;

export const isMemoryLimited = (env: Env): boolean => !isLocal(env) || !!env.SMALL_HEAP;

/** Locally there are no jurisdictions. */
export function objectOf<Class extends Rpc.DurableObjectBranded>(
  env: Env,
  namespace: DurableObjectNamespace<Class>,
  name: string,
): DurableObjectStub<Class> {
  const isBound = env.JURISDICTION && !isLocal(env);
  return (isBound ? namespace.jurisdiction(env.JURISDICTION as DurableObjectJurisdiction) : namespace).getByName(name);
}

export const DAY_MS = 86_400_000;

/** When something that was finished at `time` is to be deleted, if ever. */
export const expiryOf = ({ RETENTION_DAYS }: Env, time: string): number =>
  Date.parse(time) + (Number(RETENTION_DAYS) || Infinity) * DAY_MS;
