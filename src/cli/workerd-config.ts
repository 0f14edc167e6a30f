// The configurations of the local workerd processes. None of them may reach the network.

/** What the local service takes from wrangler.toml. */
export interface WranglerConfig {
  compatibility_date: string;
  vars: Record<string, number | string>;
  durable_objects: { bindings: { name: string; class_name: string }[] };
  kv_namespaces: { binding: string }[];
}

const text = (value: string) => JSON.stringify(value);
const list = <Item>(items: Item[], each: (item: Item, k: number) => string) => `[${items.map(each).join(", ")}]`;

/** Values come through the environment, so that no secret is written to disk. */
const variables = (names: string[]) => names.map((name) => `(name = ${text(name)}, fromEnvironment = ${text(name)})`);

function configOf(wrangler: WranglerConfig, script: string, worker: string, services: string[], v8Flags: string[]) {
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "main.js", esModule = embed ${text(script)}), (name = "interpreter.wasm", wasm = embed "interpreter.wasm")],
      compatibilityDate = ${text(wrangler.compatibility_date)},
      ${worker}
    )),
    ${[...services, '(name = "internet", network = (allow = []))'].join(",\n    ")}
  ],
  sockets = [(name = "http", http = (), service = "main")],
  v8Flags = ${list(v8Flags, text)},
);`;
}

export const laneConfig = (wrangler: WranglerConfig, v8Flags: string[]): string =>
  configOf(wrangler, "lane.js", `bindings = [${variables(["TOKEN"])}]`, [], v8Flags);

/**
 * The folders `objects` and `kv` are given on the command line. A KV binding speaks GET, PUT and DELETE, which a
 * folder's service answers.
 */
export function apiConfig(
  wrangler: WranglerConfig,
  names: string[],
  ports: { fits: number[]; launcher: number },
  v8Flags: string[],
): string {
  const externals = [["LAUNCHER", ports.launcher], ...ports.fits.map((port, k) => [`FIT_${k}`, port])];
  const objects = wrangler.durable_objects.bindings;
  const bindings = [
    ...variables(names),
    ...objects.map(({ name, class_name }) => `(name = ${text(name)}, durableObjectNamespace = ${text(class_name)})`),
    ...wrangler.kv_namespaces.map(({ binding }) => `(name = ${text(binding)}, kvNamespace = "kv")`),
    ...externals.map(([name]) => `(name = "${name}", service = "${name}")`),
  ];
  const namespaces = list(
    objects,
    ({ name, class_name }) => `(className = ${text(class_name)}, uniqueKey = ${text(name)}, enableSql = true)`,
  );
  const worker = `bindings = [${bindings.join(", ")}],
      durableObjectNamespaces = ${namespaces},
      durableObjectStorage = (localDisk = "objects")`;
  const services = [
    ...["objects", "kv"].map((name) => `(name = "${name}", disk = (writable = true))`),
    ...externals.map(([name, port]) => `(name = "${name}", external = (address = "127.0.0.1:${port}", http = ()))`),
  ];
  return configOf(wrangler, "worker.js", worker, services, v8Flags);
}
