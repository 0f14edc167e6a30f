import { batch } from "@preact/signals";
import type { JSX } from "preact";
import oralData from "../../../examples/oral.csv";
import oralModel from "../../../examples/oral.mod";
import type { ValidateResult } from "../../../schemas/validation.ts";
import type { Model, Report } from "../../client/index.ts";
import { countsOf, previewOf, tablesOf } from "../../client/validation.ts";
import { dataPathOf } from "../../formats/model-file.ts";
import { BlockView, FactList } from "../../plots/report-view.tsx";
import { Field, Options, Select } from "../controls.tsx";
import { type Action, useLoad } from "../hooks.ts";
import { Busy, Disclosure, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";
import * as draft from "./draft.ts";
import { Findings, isOfData } from "./findings.tsx";
import { choices } from "./model-choices.ts";

const ITEMS = ["ID", "TIME", "DV", "AMT", "EVID", "MDV", "RATE", "CMT", "II", "ADDL", "SS"];

function loadExample(asControlStream: boolean) {
  batch(() => {
    draft.setData("oral.csv", [{ name: "oral.csv", text: oralData }]);
    draft.candidates.value = ["CL", "V"].flatMap((name) => ["WT", "AGE", "SEX"].map((it) => `${name}:${it}`));
    draft.fremCovariates.value = ["WT", "AGE", "SEX"];
    choices.absorption.value = "first-order";
    if (asControlStream) draft.setModelText(oralModel);
    else draft.modelMode.value = "choices";
  });
}

function Picker({ reading }: { reading: Action }) {
  const name = draft.file.value?.name;
  const wanted = draft.usesControlStream() && dataPathOf(draft.modelText.value);
  const pick = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const files = [...(currentTarget.files ?? [])];
    // So that the same file, once corrected, can be chosen again.
    currentTarget.value = "";
    reading.run(() => draft.takeFiles(files));
  };
  return (
    <>
      <label class={name ? "drop filled" : "drop"}>
        <input type="file" multiple class="unseen" onChange={pick} />
        <b>{name ?? (wanted ? `Now add the data: $DATA names ${wanted}` : "Drop files here, or choose them")}</b>
        <span>
          {name ? "Drop or choose another file" : "A data set as CSV, text or xlsx, and perhaps a control stream"}
        </span>
      </label>
      {!name && (
        <p class="row">
          <span class="muted">Or try simulated data of 60 subjects:</span>
          <button type="button" onClick={() => loadExample(false)}>
            Oral example
          </button>
          <button type="button" onClick={() => loadExample(true)}>
            With a control stream
          </button>
        </p>
      )}
    </>
  );
}

function ColumnMapping({ header }: { header: string[] }) {
  const options = Object.fromEntries(header.map((name) => [name, name]));
  const isNamed = (item: string) => header.some((name) => name.toUpperCase() === item);
  return (
    <div class="fields dense">
      {ITEMS.map((item) => (
        <Field key={item} label={item}>
          <select
            value={draft.columns.value[item] ?? ""}
            onChange={(event) => (draft.columns.value = { ...draft.columns.value, [item]: event.currentTarget.value })}
          >
            <option value="">{isNamed(item) ? "As named" : "–"}</option>
            <Options options={options} />
          </select>
        </Field>
      ))}
    </div>
  );
}

function Overview({ model }: { model: Model }) {
  const body = { model, data: draft.draftData() };
  const { value, error } = useLoad(
    (signal) => client.value.call<Pick<Report, "sections">>("POST", "/v1/report", { body, signal }),
    [draft.sheet(), draft.columns.value, JSON.stringify(model)],
  );
  if (!value) return error ? <ErrorView error={error} /> : <Busy>Describing the data</Busy>;
  const figures = value.sections.flatMap(({ blocks }) => blocks).filter(({ type }) => type === "figure");
  return (
    <div class="cv-report">
      {figures.map((block, k) => (
        <BlockView key={k} block={block} />
      ))}
    </div>
  );
}

interface Props {
  reading: Action;
  check?: ValidateResult;
  model?: Model;
}

export function DataStep({ reading, check, model }: Props): JSX.Element {
  const sheets = draft.file.value?.sheets ?? [];
  const sheet = draft.sheet();
  const findings = check?.problems.filter(isOfData) ?? [];
  const lacksItem = (item: string) => !check?.header.some((name) => name.toUpperCase() === item);
  return (
    <>
      <Picker reading={reading} />
      {reading.isBusy && <Busy>Reading</Busy>}
      <ErrorView error={reading.error} />
      {sheets.length > 1 && (
        <div class="fields">
          <Select
            label="Sheet"
            bind={draft.sheetName}
            options={{ "": "Choose one", ...Object.fromEntries(sheets.map(({ name }) => [name, name])) }}
          />
        </div>
      )}
      {sheet && check && (
        <>
          <Findings
            subject="data"
            findings={findings}
            unlisted={check.problemCount - check.problems.length}
            text={sheet.text}
            lineOf={({ row }) => row}
          />
          {check.data && (
            <div class="cv-report summary">
              <FactList facts={countsOf(check.data)} isHeadline />
              {tablesOf(check.data).map((table) => (
                <BlockView key={table.id} block={table} />
              ))}
            </div>
          )}
          <div class="folds">
            {check.data && (
              <Disclosure summary="First records, as read">
                <div class="cv-report summary">
                  <BlockView block={previewOf(check.data, check.preview)} />
                </div>
              </Disclosure>
            )}
            {!draft.usesControlStream() && check.header.length > 0 && (
              <Disclosure summary="Columns under other names" isOpen={["ID", "TIME", "DV"].some(lacksItem)}>
                <ColumnMapping header={check.header} />
              </Disclosure>
            )}
            {check.valid && model && (
              <Disclosure summary="Plots of the data">
                <Overview model={model} />
              </Disclosure>
            )}
          </div>
        </>
      )}
    </>
  );
}
