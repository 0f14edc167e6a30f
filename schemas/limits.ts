/** Input past any of these is refused. docs/api.md lists them for users. */
export const LIMITS = {
  bodyBytes: 25_000_000,
  /** A job's request with its data, in memory. Only Cloudflare limits that. */
  deployedJobBytes: 20_000_000,
  /** Of the data, where an answer has a row of a table for each. */
  deployedTableRecords: 200_000,
  jsonDepth: 32,
  /** In all the lists of one request. */
  jsonItems: 600_000,
  /** Of one object. */
  jsonFields: 1000,
  records: 500_000,
  columns: 500,
  codeCharacters: 200_000,
  /** Of one expression, of nested IF blocks, and of a chain of assignments that build on each other. */
  nesting: 300,
  /** Operations in a model's equations and their derivatives together. */
  operations: 500_000,
  thetas: 500,
  randomEffects: 60,
  effects: 200,
  levels: 50,
  fremCovariates: 30,
  additionalDoses: 1_000_000,
  overlappingInfusions: 1000,
  simulatedCells: 5_000_000,
  /** Of one control stream, and of one of its problems. */
  problems: 1000,
  tables: 50,
  /** Of all the tables in one answer. */
  tableCells: 2_000_000,
  scenarios: 500,
  /** Over all scenarios of one study. */
  replicates: 1_000_000,
} as const;
