import type { JSX } from "preact";
import oralData from "../../../examples/oral.csv";
import oralModel from "../../../examples/oral.mod";
import type { ValidateResult } from "../../../schemas/validation.ts";
import { countsOf, previewOf, tablesOf } from "../../client/validation.ts";
import { dataPathOf } from "../../formats/model-file.ts";
import { BlockView, FactList } from "../../plots/report-view.tsx";
import { analysis } from "../drafts.ts";
import { at, fieldOf, fieldsIn, view } from "../form/binding.ts";
import { optionsOf, Select } from "../form/controls.tsx";
import { Disclosure } from "../parts.tsx";
import { DataPlots } from "./data-plots.tsx";
import { take, withText } from "./files.ts";
import { Findings, isOfData } from "./findings.tsx";

const ITEMS = ["ID", "TIME", "DV", "AMT", "EVID", "MDV", "RATE", "CMT", "II", "ADDL", "SS"];

const { request, about, sheets } = analysis;
const data = fieldOf(request, "data");
const columns = () => fieldsIn(at(data.value, "columns"));
const stream = () => fieldOf<string>(request, "model/nonmem").value;

function loadExample(asControlStream: boolean) {
  const files = { "oral.csv": oralData, ...(asControlStream && { "oral.mod": oralModel }) };
  analysis.open();
  take(Object.entries(files).map(([name, text]) => ({ name, sheets: [{ name, text }] })));
}

function Picker({ takeFiles }: Pick<Props, "takeFiles">) {
  const name = data.value || sheets.value.length ? (about.value.dataName ?? "The request's data") : undefined;
  const wanted = dataPathOf(`${stream() ?? ""}`);
  const pick = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const files = [...(currentTarget.files ?? [])];
    // So that the same file, once corrected, can be chosen again.
    currentTarget.value = "";
    takeFiles(files);
  };
  return (
    <>
      <label class={name ? "drop filled" : "drop"}>
        <input type="file" multiple class="unseen" onChange={pick} />
        <b>{name ?? (wanted ? `Now add the data: $DATA names ${wanted}` : "Drop files here, or choose them")}</b>
        <span>
          {name
            ? "Drop or choose another file"
            : "A data set as CSV, text or xlsx, and perhaps a model, a request or an scm file"}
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

function SheetChoice() {
  const chosen = view(
    () => sheets.value.find(({ text }) => text === at(data.value, "text"))?.name,
    (name) => {
      const sheet = sheets.value.find((it) => it.name === name);
      data.value = sheet && withText(data.value, sheet.text);
      about.value = { ...about.value, dataFrom: undefined };
    },
  );
  const options = { "": "Choose one", ...optionsOf(sheets.value.map(({ name }) => name)) };
  return (
    <div class="fields">
      <Select label="Sheet" bind={chosen} options={options} />
    </div>
  );
}

function ColumnMapping({ header }: { header: string[] }) {
  const isNamed = (item: string) => header.some((name) => name.toUpperCase() === item);
  const headerOf = (item: string) =>
    view(
      () => columns()[item] as string | undefined,
      (own) => {
        const mapped = Object.entries({ ...columns(), [item]: own }).filter(([, it]) => it);
        fieldOf(data, "columns").value = mapped.length ? Object.fromEntries(mapped) : undefined;
      },
    );
  return (
    <div class="fields dense">
      {[...new Set([...ITEMS, ...Object.keys(columns())])].map((item) => {
        const options = { "": isNamed(item) ? "As named" : "–", ...optionsOf(header.filter(Boolean)) };
        return <Select key={item} label={item} bind={headerOf(item)} options={options} />;
      })}
    </div>
  );
}

interface Props {
  takeFiles(files: File[]): void;
  check?: ValidateResult;
}

export function DataStep({ takeFiles, check }: Props): JSX.Element {
  const findings = check?.problems.filter(isOfData) ?? [];
  const lacksItem = (item: string) => !check?.header.some((name) => name.toUpperCase() === item);
  const isMapped = Object.keys(columns()).length > 0;
  return (
    <>
      <Picker takeFiles={takeFiles} />
      {sheets.value.length > 1 && <SheetChoice />}
      {!!data.value && check && (
        <>
          <Findings
            subject="data"
            findings={findings}
            unlisted={check.problemCount - check.problems.length}
            text={`${at(data.value, "text") ?? ""}`}
            lineOf={({ row }) => row}
            header={stream() === undefined ? check.header : []}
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
            {(stream() === undefined || isMapped) && check.header.length > 0 && (
              <Disclosure summary="Columns under other names" isOpen={isMapped || ["ID", "TIME", "DV"].some(lacksItem)}>
                <ColumnMapping header={check.header} />
              </Disclosure>
            )}
          </div>
          {check.data && findings.length === 0 && <DataPlots data={data.value} stream={stream()} />}
        </>
      )}
    </>
  );
}
