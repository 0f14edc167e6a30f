// Times the report of a fit, in each of its forms, on a running service.
//   node bench/reports.mjs [SUBJECTS...]      each has 6 records
import { clientOf, example } from "./service/harness.mjs";

const { send, call, result } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100, 16_667];

for (const subjects of sizes) {
  const { rows } = await call("/v1/simulate", { ...JSON.parse(example("simulate.json")), subjects });
  const names = Object.keys(rows[0]);
  const text = [names, ...rows.map((row) => names.map((name) => row[name]?.toPrecision(6) ?? "."))].join("\n");
  for (const tables of [true, false]) {
    const request = { ...JSON.parse(example("fit.json")), kind: "fit", data: { text }, options: { tables } };
    const { id } = await call("/v1/jobs", request);
    await result(id);
    for (const form of ["report.json", "report", "report.zip"]) {
      const start = performance.now();
      const response = await send("GET", `/v1/jobs/${id}/${form}`);
      if (!response.ok) throw new Error(await response.text());
      const size = (await response.arrayBuffer()).byteLength;
      const figures = `${(performance.now() - start).toFixed(0)} ms, ${(size / 1000).toFixed(0)} kB`;
      console.log(`${rows.length} records, ${tables ? "with" : "without"} tables, ${form}: ${figures}`);
    }
  }
}
