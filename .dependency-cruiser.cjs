// Each layer may import schemas, itself, the layers listed for it, and whatever those may import.
const LAYERS = {
  numerics: [],
  language: ["numerics"],
  data: ["numerics"],
  model: ["language", "data"],
  prediction: ["model"],
  estimation: ["prediction"],
  simulation: ["prediction"],
  selection: ["estimation"],
  studies: ["selection", "simulation"],
  evaluation: ["selection", "simulation"],
  jobs: ["studies", "evaluation"],
  platform: ["jobs"],
  plots: ["numerics"],
  reports: ["plots", "jobs"],
  api: ["reports"],
  client: [],
  dashboard: ["client", "plots"],
  cli: ["client", "plots"],
};
const below = (layer) => [layer, ...LAYERS[layer].flatMap(below)];

module.exports = {
  forbidden: [
    ...Object.keys(LAYERS).map((layer) => ({
      name: `${layer}-imports`,
      from: { path: `^src/${layer}/` },
      to: { path: "^src/", pathNot: `^src/(${[...new Set(below(layer))].join("|")})/` },
    })),
    { name: "schemas-import-only-zod", from: { path: "^schemas/" }, to: { pathNot: "^schemas/|node_modules/zod/" } },
    { name: "node-only-in-cli", from: { pathNot: "^src/cli/" }, to: { dependencyTypes: ["core"] } },
    { name: "workers-only-in-platform", from: { pathNot: "^src/platform/" }, to: { path: "^cloudflare:" } },
    { name: "no-cycles", from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } } },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "default"] },
  },
};
