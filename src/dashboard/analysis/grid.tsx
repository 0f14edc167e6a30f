// Covariates by parameters, to tick.
import type { Signal } from "@preact/signals";
import type { JSX } from "preact";
import type { Form } from "../../../schemas/effect.ts";
import type { Covariate } from "../../client/requests.ts";
import { Options, Tick } from "../controls.tsx";
import { Scroller } from "../parts.tsx";
import { forms, fremCovariates } from "./draft.ts";
import { formOf, pairOf, type Space } from "./request.ts";

type Forms = Partial<Record<Form, string>>;

const FORMS: Forms = {
  power: "Power",
  exponential: "Exponential",
  linear: "Linear",
  "hockey-stick": "Hockey stick",
  categorical: "Categorical",
};
const FREM_FORMS: Forms = { power: "Logarithm", exponential: "As it is", categorical: "Categorical" };

function FormCell({ covariate, options }: { covariate: Covariate; options: Forms }) {
  const form = formOf(covariate);
  return (
    <td>
      <select
        aria-label={`Form of ${covariate.name}`}
        value={form in options ? form : "exponential"}
        onChange={(event) => (forms.value = { ...forms.value, [covariate.name]: event.currentTarget.value as Form })}
      >
        <Options options={options} />
      </select>
    </td>
  );
}

export function Grid({ space: { parameters, covariates }, pairs }: { space: Space; pairs: Signal<string[]> }) {
  return (
    <Scroller label="Parameters and covariates">
      <table class="plain grid">
        <thead>
          <tr>
            <th scope="col">Covariate</th>
            {parameters.map((name) => (
              <th key={name} scope="col" class="centred">
                <Tick
                  label={name}
                  hint="Every covariate"
                  bind={pairs}
                  items={covariates.map((it) => pairOf(name, it))}
                />
              </th>
            ))}
            <th scope="col">Form</th>
          </tr>
        </thead>
        <tbody>
          {covariates.map((covariate) => (
            <tr key={covariate.name}>
              <th scope="row">{covariate.name}</th>
              {parameters.map((name) => (
                <td key={name} class="centred">
                  <Tick label={`${covariate.name} on ${name}`} bind={pairs} items={[pairOf(name, covariate)]} isBare />
                </td>
              ))}
              <FormCell covariate={covariate} options={FORMS} />
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function FremList({ space }: { space: Space }): JSX.Element {
  return (
    <table class="plain grid">
      <thead>
        <tr>
          <th scope="col">Covariate</th>
          <th scope="col">Scale</th>
        </tr>
      </thead>
      <tbody>
        {space.covariates.map((covariate) => (
          <tr key={covariate.name}>
            <th scope="row">
              <Tick label={covariate.name} bind={fremCovariates} items={[covariate.name]} />
            </th>
            <FormCell covariate={covariate} options={FREM_FORMS} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}
