// Selection methods to tick, and the settings of each.
import type { JSX } from "preact";
import { METHOD_FAMILIES } from "../../client/methods.ts";
import type { Fields } from "../../client/requests.ts";
import { type Bind, fieldOf, leftovers, view } from "./binding.ts";
import { Check, Leftovers, Remove, Select } from "./controls.tsx";
import { LABELS } from "./places.ts";
import { NumberInput } from "./typed.tsx";

const STEPWISE = ["scm", "scm-plus", "linearised-scm", "stepwise", "bootstrap-scm"];
const RANKING = ["gam", "samba", "all-subsets", "wam", "genetic"];
const CRITERIA = { "": "The method's own", aic: "AIC", aicc: "AICc", bic: "BIC" };
const FREM = { frem: "Estimates every effect, and selects none" };
const MEANINGS: Fields = Object.assign({}, FREM, ...Object.values(METHOD_FAMILIES));

function MethodRow({ label, bind }: { label: string; bind: Bind<Fields | undefined> }) {
  const method = `${bind.value?.method}`;
  const levels = [
    ...([...STEPWISE, "forward"].includes(method) ? [["pForward", "0.05"] as const] : []),
    ...([...STEPWISE, "backward"].includes(method) && bind.value?.direction !== "forward"
      ? [["pBackward", "0.01"] as const]
      : []),
  ];
  const isRanking = RANKING.includes(method);
  const criterion = view(
    () => fieldOf<string>(bind, "criterion/kind").value,
    (kind) => (fieldOf(bind, "criterion").value = kind && { kind }),
  );
  const shown = ["method", ...levels.map(([name]) => name), isRanking && "criterion/kind"];
  return (
    <fieldset class="method" aria-label={`Settings of ${label}`}>
      <div>
        <b>{label}</b> <span class="muted">{label === method ? `${MEANINGS[method] ?? ""}` : method}</span>
        <Leftovers
          items={leftovers(bind.value, (path, value) => shown.includes(path) || (path === "parallelStates" && !value))}
        />
      </div>
      {levels.map(([name, usual]) => (
        <NumberInput key={name} label={LABELS[name]} bind={fieldOf(bind, name)} placeholder={usual} />
      ))}
      {isRanking && <Select label={LABELS.criterion} bind={criterion} options={CRITERIA} />}
      <Remove what={`the method ${label}`} onClick={() => (bind.value = undefined)} />
    </fieldset>
  );
}

/** `bind` holds each method's settings under its label. */
export function Methods({ bind, hasFrem }: { bind: Bind<Fields>; hasFrem?: boolean }): JSX.Element {
  const families = { ...METHOD_FAMILIES, "Full model": { ...METHOD_FAMILIES["Full model"], ...(hasFrem && FREM) } };
  const tickOf = (method: string) =>
    view<boolean | undefined>(
      () => method in bind.value,
      (isTicked) => (fieldOf(bind, method).value = isTicked ? { method } : undefined),
    );
  return (
    <>
      <h3>Methods</h3>
      <div class="methods">
        {Object.entries(families).map(([family, methods]) => (
          <fieldset key={family}>
            <legend>{family}</legend>
            {Object.entries(methods).map(([name, hint]) => (
              <Check key={name} label={name} hint={hint} bind={tickOf(name)} />
            ))}
          </fieldset>
        ))}
      </div>
      <div>
        {Object.keys(bind.value).map((label) => (
          <MethodRow key={label} label={label} bind={fieldOf(bind, label)} />
        ))}
      </div>
    </>
  );
}
