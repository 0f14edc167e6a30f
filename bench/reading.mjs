// What it costs to read, validate and export a data set: node bench/reading.mjs [RECORDS...], against COVARIUM_URL.
import { clientOf } from "./service/harness.mjs";

const { call } = clientOf(process.env.COVARIUM_URL ?? "http://127.0.0.1:8787");
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [500, 200_000];

const model = {
  compartments: 1,
  parameters: { CL: { initial: 4, iiv: {} }, V: { initial: 20, iiv: {} } },
  error: { proportional: { sd: 0.2 } },
};

function fileOf(records) {
  const lines = Array.from({ length: records }, (_, record) => {
    const [id, k] = [Math.floor(record / 10) + 1, record % 10];
    const dv = (5 * Math.exp(-0.3 * k) * (1 + 0.2 * Math.sin(id * k))).toFixed(4);
    const covariates = [
      (70 + 20 * Math.sin(id)).toFixed(1),
      20 + (id % 50),
      "FM"[id % 2],
      (90 + 30 * Math.cos(id)).toFixed(2),
      id % 4,
    ];
    return [id, 1.5 * k, k ? "." : 100, k ? dv : ".", +!k, +!k, 1, 0, ...covariates].join();
  });
  return `ID,TIME,AMT,DV,EVID,MDV,CMT,RATE,WT,AGE,SEX,CRCL,RACE\n${lines.join("\n")}\n`;
}

for (const records of sizes) {
  const request = { model, data: { text: fileOf(records) } };
  for (const route of ["predict", "validate", "export"]) {
    const times = [];
    while (times.length < (records > 10_000 ? 3 : 51)) {
      const start = performance.now();
      await call(`/v1/${route}`, request);
      times.push(performance.now() - start);
    }
    console.log(`${route}, ${records} records: median ${times.sort((a, b) => a - b)[times.length >> 1].toFixed(1)} ms`);
  }
}
