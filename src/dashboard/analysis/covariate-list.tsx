// Covariates that act on every parameter, as in frem or the search for a model.
import type { JSX } from "preact";
import type { Fields } from "../../client/requests.ts";
import { type Bind, fieldsIn, view } from "../form/binding.ts";
import { Check, Select } from "../form/controls.tsx";

const SCALES: Record<string, Fields> = {
  continuous: { categorical: false },
  categorical: { categorical: true },
  log: { log: true },
};
const NAMES = { "": "As the data suggest", continuous: "Continuous", categorical: "Categorical" };

interface Props {
  names: string[];
  bind: Bind<(Fields | string)[]>;
  hasLog?: boolean;
}

export function CovariateList({ names, bind, hasLog }: Props): JSX.Element {
  const listed = bind.value.map((it) => (typeof it === "string" ? { name: it } : fieldsIn(it)));
  const rows = [...new Set([...names, ...listed.map(({ name }) => `${name}`)])].map((name) => {
    const index = listed.findIndex((it) => it.name === name);
    const { log, categorical } = listed[index] ?? {};
    const tick = view<boolean | undefined>(
      () => index >= 0,
      (isTicked) => (bind.value = isTicked ? [...bind.value, { name }] : bind.value.toSpliced(index, 1)),
    );
    const scale = view<string | undefined>(
      () => (categorical ? "categorical" : log ? "log" : categorical === false ? "continuous" : undefined),
      (own) => (bind.value = bind.value.with(index, { name, ...SCALES[own ?? ""] })),
    );
    const options = { ...NAMES, ...(hasLog && { log: "Logarithm" }) };
    return (
      <tr key={name}>
        <th scope="row">
          <Check label={name} bind={tick} />
        </th>
        <td>{index >= 0 && <Select label={`Scale of ${name}`} isBare bind={scale} options={options} />}</td>
      </tr>
    );
  });
  return (
    <table class="plain grid covariates">
      <thead>
        <tr>
          <th scope="col">Covariate</th>
          <th scope="col">Scale</th>
        </tr>
      </thead>
      <tbody>{rows}</tbody>
    </table>
  );
}
