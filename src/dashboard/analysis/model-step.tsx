import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { ValidateResult } from "../../../schemas/validation.ts";
import { Check, Input, Select, Switch, TextArea, Tick } from "../controls.tsx";
import { prettyJson } from "../curl.ts";
import { Code, Disclosure, ErrorView, Scroller } from "../parts.tsx";
import * as draft from "./draft.ts";
import { Findings, isOfData } from "./findings.tsx";
import { choices, chosenModel, chosenParameters, MEANINGS, OPTIONS } from "./model-choices.ts";

function ParameterRow({ name }: { name: string }) {
  const { initials, fixed, varying } = choices;
  return (
    <tr>
      <th scope="row">
        {name} <span class="muted optional">{MEANINGS[name]}</span>
      </th>
      <td>
        <input
          type="text"
          inputMode="decimal"
          aria-label={`Initial value of ${name}`}
          placeholder="Auto"
          value={initials.value[name] ?? ""}
          onInput={(event) => (initials.value = { ...initials.value, [name]: event.currentTarget.value })}
        />
      </td>
      <td class="centred">
        <Tick label={`Fix ${name}`} bind={fixed} items={[name]} isBare />
      </td>
      <td class="centred">
        <Tick label={`${name} varies between subjects`} bind={varying} items={[name]} isBare />
      </td>
    </tr>
  );
}

function Choices() {
  return (
    <>
      <div class="fields">
        <Select label="Compartments" bind={choices.compartments} options={OPTIONS.compartments} />
        <Select label="Absorption" bind={choices.absorption} options={OPTIONS.absorption} />
        <Select label="Elimination" bind={choices.elimination} options={OPTIONS.elimination} />
        <Select label="Residual error" bind={choices.error} options={OPTIONS.error} />
        <Input label="LLOQ, for M3" bind={choices.limit} placeholder="None" inputMode="decimal" />
      </div>
      <Scroller label="Parameters">
        <table class="plain">
          <thead>
            <tr>
              <th scope="col">Parameter</th>
              <th scope="col">Initial value</th>
              <th scope="col" class="centred">
                Fixed
              </th>
              <th scope="col" class="centred">
                <abbr title="A random effect between subjects">IIV</abbr>
              </th>
            </tr>
          </thead>
          <tbody>
            {chosenParameters().map((name) => (
              <ParameterRow key={name} name={name} />
            ))}
          </tbody>
        </table>
      </Scroller>
      <div class="row">
        <Check label="Correlated random effects" bind={choices.isCorrelated} />
        {choices.absorption.value !== "none" && <Check label="Lag time" bind={choices.hasLag} />}
      </div>
    </>
  );
}

/** What the text held when it was last written from the choices. A user's own text is never replaced. */
let written = "";

function Text() {
  useEffect(() => {
    if (draft.modelText.value !== written) return;
    try {
      written = prettyJson(chosenModel());
      draft.modelText.value = written;
    } catch {
      // The choices say what is wrong with them when they are shown again.
    }
  }, []);
  const rows = Math.min(26, Math.max(10, draft.modelText.value.split("\n").length + 1));
  return <TextArea label="A NONMEM control stream, or a JSON model" bind={draft.modelText} rows={rows} />;
}

export function ModelStep({ check, error }: { check?: ValidateResult; error: unknown }): JSX.Element {
  return (
    <>
      <Switch label="How to give the model" bind={draft.modelMode} options={{ choices: "Choices", text: "Text" }} />
      {draft.modelMode.value === "choices" ? <Choices /> : <Text />}
      <ErrorView error={error} />
      <Findings
        subject="model"
        findings={check?.problems.filter((finding) => !isOfData(finding)) ?? []}
        text={draft.usesControlStream() ? draft.modelText.value : ""}
        lineOf={({ line }) => line}
      />
      {check?.model && !error && (
        <Disclosure summary="Equations">
          <Code label="Equations" text={check.model.equations} />
        </Disclosure>
      )}
    </>
  );
}
