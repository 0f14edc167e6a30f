// The single fields of each kind of request that have a control.
import type { JSX } from "preact";
import type { Covariate, Fields } from "../../client/requests.ts";
import { type Bind, fieldOf, listIn, membership, view } from "../form/binding.ts";
import { Check, type Options, optionsOf, Select } from "../form/controls.tsx";
import { placeOf } from "../form/places.ts";
import { type Holds, NumberInput } from "../form/typed.tsx";

type Control = (props: { label: string; bind: Bind<unknown>; covariates: Covariate[] }) => JSX.Element;

const number =
  (placeholder?: string, holds?: Holds): Control =>
  ({ label, bind }) => <NumberInput label={label} bind={bind} placeholder={placeholder} holds={holds} />;

const choice =
  (options: Options): Control =>
  ({ label, bind }) => <Select label={label} bind={bind as Bind<string | undefined>} options={options} />;

const yesOrNo: Control = ({ label, bind }) => {
  const word = view<string | undefined>(
    () => bind.value?.toString(),
    (value) => (bind.value = value && value === "true"),
  );
  return <Select label={label} bind={word} options={{ "": "Automatic", true: "Yes", false: "No" }} />;
};

const against: Control = ({ label, bind, covariates }) => {
  const columns = optionsOf(covariates.filter(({ levels }) => !levels).map(({ name }) => name));
  const options = { "": "Automatic", TIME: "Time", TAD: "Time after dose", PRED: "PRED", ...columns };
  return <Select label={label} bind={bind as Bind<string | undefined>} options={options} />;
};

/** With `computed` strata, a request that names none leaves the choice among these to the service. */
const strata =
  (computed: string[] = []): Control =>
  ({ label, bind, covariates }) => {
    const list = view(
      () => listIn<string>(bind.value),
      (names) => (bind.value = names),
    );
    const isAutomatic = view<boolean | undefined>(
      () => bind.value === undefined,
      (is) => (bind.value = is ? undefined : []),
    );
    const names = new Set([
      ...computed,
      ...covariates.filter(({ levels }) => levels).map(({ name }) => name),
      ...list.value,
    ]);
    return (
      <fieldset class="field ticks">
        <legend>{label}</legend>
        {computed.length > 0 && <Check label="Automatic" bind={isAutomatic} />}
        {[...names].map((name) => (
          <Check key={name} label={name} bind={membership(list, name)} />
        ))}
        {names.size === 0 && <span>No column has levels</span>}
      </fieldset>
    );
  };

const METHODS = {
  "": "The model's",
  focei: "FOCE-I",
  foce: "FOCE",
  fo: "FO",
  laplace: "Laplace",
  exact: "Exact likelihood",
};
const COVARIANCES = { "": "Default", sandwich: "Sandwich", r: "R matrix", s: "S matrix" };

const COMMON = { "options/method": choice(METHODS), seed: number("1") };
const FITTED = { "options/covariance": choice({ ...COVARIANCES, none: "None" }), ...COMMON };

export const VPC_SETTINGS: Record<string, Control> = {
  x: against,
  predictionCorrected: yesOrNo,
  log: yesOrNo,
  bins: number("Auto", "some"),
  lloq: number("The model's", "level"),
  samples: number("1000"),
  stratify: strata(["DOSE", "ROUTE"]),
};

/** By kind and path. */
const SETTINGS: Record<string, Record<string, Control> | undefined> = {
  fit: FITTED,
  frem: { covariance: choice(COVARIANCES), ...COMMON },
  develop: { route: choice({ "": "Choose one", oral: "Oral", intravenous: "Intravenous", both: "Both" }), ...COMMON },
  forest: { draws: number("1000"), ...FITTED },
  vpc: { ...VPC_SETTINGS, ...FITTED },
  bootstrap: { samples: number("1000"), stratify: strata(), ...FITTED },
  sir: FITTED,
  profile: FITTED,
  exposure: { "regimens/0/amount": number(), "regimens/0/interval": number(), draws: number("0"), ...FITTED },
};

export const settingsOf = ({ kind }: Fields): Record<string, Control> => SETTINGS[`${kind}`] ?? COMMON;

interface Props {
  request: Bind<Fields>;
  settings: Record<string, Control>;
  covariates: Covariate[];
}

export function Settings({ request, settings, covariates }: Props): JSX.Element {
  return (
    <div class="fields">
      {Object.entries(settings).map(([path, Own]) => (
        <Own
          key={path}
          label={`${placeOf(`/${path}`).split(" › ").at(-1)}`}
          bind={fieldOf(request, path)}
          covariates={covariates}
        />
      ))}
    </div>
  );
}
