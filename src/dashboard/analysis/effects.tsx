// A request's effects: covariates by parameters to tick, and a row for each effect.
import type { JSX } from "preact";
import { type Covariate, continuousForm, type Fields } from "../../client/requests.ts";
import { type Bind, fieldOf, fieldsIn, leftovers, view } from "../form/binding.ts";
import { Check, Leftovers, Remove, Select } from "../form/controls.tsx";
import { LABELS } from "../form/places.ts";
import { NumberInput } from "../form/typed.tsx";
import { Scroller } from "../parts.tsx";
import { pairOf } from "./requests.ts";

/** What the service found in the model and the data. */
export interface Space {
  parameters: string[];
  covariates: Covariate[];
  /** The effects that the model or its fit has already. */
  kept: Fields[];
}

interface Props {
  space: Space;
  effects: Bind<Fields[]>;
  areCandidates: boolean;
}

const FORMS = {
  power: "Power",
  exponential: "Exponential",
  linear: "Linear",
  "hockey-stick": "Hockey stick",
  categorical: "Categorical",
};
const ROLES = { "": "Tested", included: "In at first", forced: "Always in" };
const SHOWN = ["parameter", "covariate", "form", "centre", "initial", "fixed", "forced", "included", "stage"];

const keyOf = (effect: unknown) => pairOf(fieldsIn(effect)).toUpperCase();

/** A new effect takes the form that its covariate has elsewhere. */
function tickOf(effects: Bind<Fields[]>, parameter: string, covariates: Covariate[]): Bind<boolean | undefined> {
  const usual = ({ name }: Covariate) =>
    effects.value.find((it) => it?.covariate === name && it.form !== "custom")?.form;
  const own = covariates.map((it) => ({
    parameter,
    covariate: it.name,
    form: usual(it) ?? (it.levels ? "categorical" : continuousForm(it)),
  }));
  const without = (all: Fields[], others: Fields[]) => all.filter((it) => !others.map(keyOf).includes(keyOf(it)));
  return view<boolean | undefined>(
    () => without(own, effects.value).length === 0,
    (isTicked) =>
      (effects.value = isTicked ? [...effects.value, ...without(own, effects.value)] : without(effects.value, own)),
  );
}

function Grid({ space: { parameters, covariates }, effects }: Props) {
  return (
    <Scroller label="Parameters and covariates">
      <table class="plain grid">
        <thead>
          <tr>
            <th scope="col">Covariate</th>
            {parameters.map((name) => (
              <th key={name} scope="col" class="centred">
                <Check label={name} hint="Every covariate" bind={tickOf(effects, name, covariates)} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {covariates.map((covariate) => (
            <tr key={covariate.name}>
              <th scope="row">{covariate.name}</th>
              {parameters.map((name) => (
                <td key={name} class="centred">
                  <Check label={`${covariate.name} on ${name}`} isBare bind={tickOf(effects, name, [covariate])} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

function EffectRow({ effects, areCandidates, space, index }: Props & { index: number }) {
  const bind = fieldOf<Fields>(effects, `${index}`);
  const effect = fieldsIn(bind.value);
  const name = pairOf(effect);
  // Coefficients, their bounds and levels mean something else in another form.
  const form = view(
    () => effect.form as string | undefined,
    (own) => {
      const { initial, lower, upper, levels, code, fixed, ...kept } = effect;
      bind.value = { ...kept, form: own, ...([own, effect.form].includes("categorical") && { centre: undefined }) };
    },
  );
  const role = view<string | undefined>(
    () => ["forced", "included"].find((it) => effect[it]),
    (own) => (bind.value = { ...effect, forced: undefined, included: undefined, ...(own && { [own]: true }) }),
  );
  const isOutside = !space.parameters.includes(`${effect.parameter}`.toUpperCase());
  return (
    <tr>
      <th scope="row">
        {name}
        {isOutside && space.parameters.length > 0 && <p class="leftovers">Not among the model's parameters</p>}
        {space.kept.map(keyOf).includes(keyOf(effect)) && (
          <p class="leftovers">In the model already{areCandidates && ", so not tested"}</p>
        )}
        <Leftovers items={leftovers(effect, (path, value) => SHOWN.includes(path) || value === false)} />
      </th>
      <td>
        <Select label={`Form of ${name}`} isBare bind={form} options={FORMS} />
      </td>
      <td>
        <NumberInput
          label={`${LABELS.centre} of ${name}`}
          isBare
          holds="level"
          placeholder="Auto"
          bind={fieldOf(bind, "centre")}
        />
      </td>
      <td>
        <NumberInput
          label={`${LABELS.initial} of ${name}`}
          isBare
          holds="some"
          placeholder="0"
          bind={fieldOf(bind, "initial")}
        />
      </td>
      <td class="centred">
        <Check label={`Fix ${name}`} isBare bind={fieldOf(bind, "fixed")} />
      </td>
      {areCandidates && (
        <>
          <td>
            <Select label={`Role of ${name}`} isBare bind={role} options={ROLES} />
          </td>
          <td>
            <NumberInput label={`${LABELS.stage} of ${name}`} isBare placeholder="1" bind={fieldOf(bind, "stage")} />
          </td>
        </>
      )}
      <td class="end">
        <Remove what={name} onClick={() => (effects.value = effects.value.toSpliced(index, 1))} />
      </td>
    </tr>
  );
}

export function Effects(props: Props): JSX.Element {
  const { space, effects, areCandidates } = props;
  const heads = [
    "Effect",
    "Form",
    LABELS.centre,
    LABELS.initial,
    "Fixed",
    ...(areCandidates ? ["Role", LABELS.stage] : []),
  ];
  return (
    <>
      {space.kept.length > 0 && <p class="muted">The model has {space.kept.map(pairOf).join(", ")} already.</p>}
      {space.covariates.length > 0 && space.parameters.length > 0 && <Grid {...props} />}
      {effects.value.length > 0 && (
        <Scroller label="Effects">
          <table class="plain effects">
            <thead>
              <tr>
                {heads.map((text) => (
                  <th key={text} scope="col">
                    {text}
                  </th>
                ))}
                <td />
              </tr>
            </thead>
            <tbody>
              {effects.value.map((effect, index) => (
                <EffectRow key={keyOf(effect) + index} {...props} index={index} />
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
    </>
  );
}
