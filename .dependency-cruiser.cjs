// Each layer may import schemas, itself, the layers listed for it, and whatever those may import.
const LAYERS = {
  numerics: [],
  language: ["numerics"],
  data: ["numerics"],
  model: ["language", "data"],
  formats: ["model"],
  prediction: ["formats"],
  estimation: ["prediction"],
  simulation: ["prediction"],
  workflow: ["estimation"],
  tools: ["workflow", "simulation"],
  engine: ["tools"],
  plots: ["numerics"],
  reports: ["plots", "tools"],
  "service/jobs": ["reports"],
  "service/cloudflare": ["service/jobs"],
  "service/api": ["service/jobs"],
  client: [],
  dashboard: ["client", "plots", "formats"],
  cli: ["client", "engine", "reports", "service/jobs"],
};
const below = (layer) => [layer, ...LAYERS[layer].flatMap(below)];

module.exports = {
  forbidden: [
    ...Object.keys(LAYERS).map((layer) => ({
      name: `${layer}-imports`,
      from: { path: `^src/${layer}[/.]` },
      to: { path: "^src/", pathNot: `^src/(${[...new Set(below(layer))].join("|")})[/.]` },
    })),
    { name: "schemas-import-only-zod", from: { path: "^schemas/" }, to: { pathNot: "^schemas/|node_modules/zod/" } },
    { name: "node-only-in-cli", from: { pathNot: "^src/cli/" }, to: { dependencyTypes: ["core"] } },
    { name: "workers-only-in-cloudflare", from: { pathNot: "^src/service/cloudflare/" }, to: { path: "^cloudflare:" } },
    { name: "no-cycles", from: {}, to: { circular: true } },
  ].map((rule) => ({ ...rule, severity: "error" })),
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "default"] },
  },
};
