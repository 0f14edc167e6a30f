import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import type { FittedModel } from "../../../schemas/fit.ts";
import type { ValidateResult } from "../../../schemas/validation.ts";
import { type Fields, parseFields } from "../../client/requests.ts";
import { isJsonText } from "../../formats/model-file.ts";
import { formatNumber } from "../../plots/format.ts";
import { prettyJson } from "../curl.ts";
import { analysis } from "../drafts.ts";
import { type Bind, fieldOf, fieldsIn, view } from "../form/binding.ts";
import { Check, Leftovers, Select, Switch } from "../form/controls.tsx";
import { LABELS } from "../form/places.ts";
import { CodeArea, NumberInput } from "../form/typed.tsx";
import { Code, Disclosure, Scroller } from "../parts.tsx";
import { Findings, isOfData } from "./findings.tsx";
import * as choices from "./model-choices.ts";
import { pairOf, takesEffects, withoutFit } from "./requests.ts";

const { request } = analysis;

const model = view(
  () => fieldsIn(request.value.model),
  (own) => {
    const edited = { ...request.value, model: own };
    request.value = request.value.fit ? withoutFit(edited) : edited;
  },
);

const MODEL_SYNTAX = {
  read: (text: string): Fields => (isJsonText(text) ? parseFields(text, "The model") : { nonmem: text }),
  write: (own: Fields) => (typeof own.nonmem === "string" ? own.nonmem : prettyJson(own)),
};

function ParameterRow({ name }: { name: string }) {
  const own = <T,>(field: string): Bind<T | undefined> => fieldOf(model, `parameters/${name}/${field}`);
  return (
    <tr>
      <th scope="row">
        {name} <span class="muted optional">{choices.MEANINGS[name]}</span>
      </th>
      <td>
        <NumberInput label={`${LABELS.initial} of ${name}`} isBare placeholder="Auto" bind={own("initial")} />
      </td>
      <td class="centred">
        <Check label={`Fix ${name}`} isBare bind={own("fixed")} />
      </td>
      <td class="centred">
        <Check label={`${name} varies between subjects`} isBare bind={choices.varies(model, name)} />
      </td>
    </tr>
  );
}

function Choices() {
  if ("nonmem" in model.value) {
    return (
      <p class="row">
        <span class="muted">The model is a control stream.</span>
        <button type="button" onClick={() => (model.value = choices.FIRST_MODEL)}>
          Replace it by a model from choices
        </button>
      </p>
    );
  }
  return (
    <>
      <div class="fields">
        {choices.CHOICES.map(({ label, options, read, write }) => {
          const bind = view<string | undefined>(
            () => read(model.value),
            (value = "") => (model.value = write(model.value, value)),
          );
          return <Select key={label} label={label} options={options} bind={bind} />;
        })}
        <NumberInput label={LABELS.limit} holds="level" placeholder="None" bind={choices.limitOf(model)} />
      </div>
      <Scroller label="Parameters">
        <table class="plain">
          <thead>
            <tr>
              <th scope="col">Parameter</th>
              <th scope="col">{LABELS.initial}</th>
              <th scope="col" class="centred">
                Fixed
              </th>
              <th scope="col" class="centred">
                <abbr title="A random effect between subjects">IIV</abbr>
              </th>
            </tr>
          </thead>
          <tbody>
            {Object.keys(fieldsIn(model.value.parameters)).map((name) => (
              <ParameterRow key={name} name={name} />
            ))}
          </tbody>
        </table>
      </Scroller>
      <div class="row">
        <Check label="Correlated random effects" bind={choices.isCorrelated(model)} />
        <Check label="Lag time" bind={choices.hasLag(model)} />
      </div>
      <Leftovers items={choices.beyondChoices(model)} />
    </>
  );
}

function GivenFit({ fit }: { fit: Partial<FittedModel> }) {
  const { ofv, method, relations } = fit;
  return (
    <div class="notice split">
      <p>
        <b>Starts from an earlier fit</b>
        {typeof ofv === "number" && ` (OFV ${formatNumber(ofv, 3)}, ${method})`}
        {Array.isArray(relations) && `, with ${relations.map(pairOf).join(", ") || "no effects"}`}. If you change the
        model, it is fitted anew, {takesEffects(request.value) ? "with" : "without"} those effects.
      </p>
      <button type="button" onClick={() => (request.value = withoutFit(request.value))}>
        Fit it anew
      </button>
    </div>
  );
}

function Editor() {
  const mode = useSignal("nonmem" in model.value || choices.beyondChoices(model).length ? "text" : "choices");
  return (
    <>
      <Switch label="How to give the model" bind={mode} options={{ choices: "Choices", text: "Text" }} />
      {mode.value === "choices" ? (
        <Choices />
      ) : (
        <CodeArea label="A NONMEM control stream, or a JSON model" bind={model} syntax={MODEL_SYNTAX} />
      )}
    </>
  );
}

export function ModelStep({ check }: { check?: ValidateResult }): JSX.Element {
  const { kind, fit, model: given } = request.value;
  return (
    <>
      {fit ? <GivenFit fit={fieldsIn(fit)} /> : null}
      {given ? (
        <Editor />
      ) : (
        <p class="row">
          <span class="muted">{kind === "develop" ? "The search starts from one compartment." : "None is given."}</span>
          <button type="button" onClick={() => (model.value = choices.FIRST_MODEL)}>
            Give a model
          </button>
        </p>
      )}
      <Findings
        subject="model"
        findings={check?.problems.filter((finding) => !isOfData(finding)) ?? []}
        text={`${model.value.nonmem ?? ""}`}
        lineOf={({ line }) => line}
      />
      {check?.model && (
        <Disclosure summary="Equations">
          <Code label="Equations" text={check.model.equations} />
        </Disclosure>
      )}
    </>
  );
}
