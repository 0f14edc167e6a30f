// The Worker as deployed, behind what Cloudflare enforces and local workerd does not.
import worker, * as objects from "../../src/worker.ts";

function violate(limit) {
  console.log(JSON.stringify({ event: "violation", limit }));
  throw new Error(limit);
}

// The clock stands still but for I/O.
const realNow = Date.now;
let now = 0;
const tick = (value) => {
  now = realNow();
  return value;
};
Date.now = () => now;
performance.now = () => now;

const writes = new Map();

/** Reads are a minute behind, a key takes one write a second, and its first write fails. */
function strictKv(kv) {
  const write = (name) => async (key, value) => {
    const history = writes.get(key);
    writes.set(key, [...(history ?? []), { time: realNow(), value: history && value }]);
    if (!history || realNow() - history.at(-1).time < 1000) throw new Error("KV: 429 Too Many Requests");
    return tick(await kv[name](key, value));
  };
  const get = async (key) => JSON.parse(writes.get(key)?.findLast(({ time }) => time < now - 60_000)?.value ?? null);
  return { put: write("put"), delete: write("delete"), get };
}

function strictEnv(env, used = { subrequests: 0 }) {
  const children = new Set();
  const stubOf = (binding, name) =>
    new Proxy(env[binding].getByName(name), {
      get:
        (stub, method) =>
        async (...args) => {
          if (++used.subrequests > 10_000) violate("subrequests");
          if (method === "fetch" && children.add(name).size > 32) violate("children");
          return tick(await stub[method](...args));
        },
    });
  const namespaces = ["ACCOUNTS", "DATASETS", "JOBS", "BRANCHES", "LANES"].map((binding) => [
    binding,
    {
      getByName: (name) => (env.JURISDICTION ? violate("jurisdiction") : stubOf(binding, name)),
      // Local workerd has none.
      jurisdiction: (place) => ({ getByName: (name) => stubOf(binding, `${place}:${name}`) }),
    },
  ]);
  return { ...env, ...Object.fromEntries(namespaces), STUDIES: strictKv(env.STUDIES) };
}

let isSqlStrict = false;

function restrictSql(sql) {
  if (isSqlStrict) return;
  isSqlStrict = true;
  const { exec } = sql;
  Object.getPrototypeOf(sql).exec = function (query, ...values) {
    if (values.length > 100) violate("bound parameters");
    if (new Blob(values.map(String)).size > 2_000_000) violate("row size");
    return exec.call(this, query, ...values);
  };
}

const strict = (Base) =>
  class extends Base {
    constructor(ctx, env) {
      tick(restrictSql(ctx.storage.sql));
      const used = { subrequests: 0 };
      super(ctx, strictEnv(env, used));
      this.used = used;
    }

    alarm() {
      this.used.subrequests = tick(0);
      return super.alarm();
    }

    fetch(request) {
      this.used.subrequests = tick(0);
      return super.fetch(request);
    }
  };

export const AccountObject = strict(objects.AccountObject);
export const DatasetObject = strict(objects.DatasetObject);
export const JobObject = strict(objects.JobObject);
export const BranchObject = strict(objects.BranchObject);
export const LaneObject = strict(objects.LaneObject);

export default { fetch: (request, env, context) => worker.fetch(tick(request), strictEnv(env), context) };
