// The report on a data set, with or without a model.
import type { Inline, Inputs } from "../../schemas/fit.ts";
import type { DataReport, Units } from "../../schemas/report.ts";
import { headerOf, namesOf } from "../data/header.ts";
import { MISSING_VALUE } from "../data/table.ts";
import { readData } from "../formats/analysis.ts";
import { readFitted } from "../formats/fitted-model.ts";
import { DescribedData } from "./data.ts";
import { relabelled } from "./relabel.ts";

type Request = Inline<Inputs, "data">;

/** As under a JSON model. */
function readAlone({ data }: Request) {
  const dosing = namesOf(headerOf(data), data.columns).flat().includes("TIME");
  const { dataset, warnings, ...source } = readData(data, { nonmem: false, dosing, missingValue: MISSING_VALUE });
  return { dataset, warnings, source };
}

export function dataReport(request: Request, units: Units): DataReport {
  const { model } = request;
  const read = model ? readFitted({ ...request, model }) : readAlone(request);
  const data = new DescribedData(read, request.data, units);
  return relabelled({ headline: [], warnings: read.warnings, sections: data.sections(true) }, data.labels);
}
