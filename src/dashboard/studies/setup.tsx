// The form of a study.
import type { JSX } from "preact";
import type { Fields } from "../../client/requests.ts";
import { methodsOf, pairOf } from "../analysis/requests.ts";
import { study } from "../drafts.ts";
import { at, fieldOf, fieldsIn, leftovers, listIn, view } from "../form/binding.ts";
import { Leftovers, optionsOf, Select } from "../form/controls.tsx";
import { Launcher, Parent } from "../form/launcher.tsx";
import { Methods } from "../form/methods.tsx";
import { LABELS } from "../form/places.ts";
import { NumberInput } from "../form/typed.tsx";
import { WholeRequest } from "../form/whole-request.tsx";
import { keptEffectsOf, trueEffectsOf, variableEffects, varying } from "./truth.ts";

const { request, about } = study;

const SHOWN =
  /^(kind|model|initial|fit|data|population|trueEffects?|candidates|methods|subjects|effects|correlations|replicates|seed)$/;

const effectText = (effect: unknown) => `${pairOf(fieldsIn(effect))} (${at(effect, "form")})`;

function StudiedEffect() {
  const effects = variableEffects(request.value);
  const bind = view<string | undefined>(
    () => [request.value.trueEffect ?? effects[0] ?? []].flat().map(effectText)[0],
    (text) => {
      const effect = effects.find((it) => effectText(it) === text);
      if (effect) request.value = { ...request.value, ...varying(effect) };
    },
  );
  const isForced = listIn(request.value.candidates).some((it) => it.forced && effectText(it) === bind.value);
  const hint = isForced ? "It is always in, so its power is 100%" : "Power and bias are those of this effect";
  return <Select label={LABELS.trueEffect} hint={hint} bind={bind} options={optionsOf(effects.map(effectText))} />;
}

function Design() {
  const { data, population, preset, candidates } = request.value;
  const facts = {
    Subjects: data
      ? `Drawn from ${about.value.dataName ?? "the data"}`
      : population || preset
        ? "Simulated"
        : undefined,
    Truth: trueEffectsOf(request.value).map(effectText).join(", "),
    "In the model": keptEffectsOf(request.value).map(effectText).join(", "),
    Candidates: listIn(candidates)
      .map((it) => effectText(it) + (it.forced ? " always in" : ""))
      .join(", "),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, text]) =>
          text && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{text}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Setup(): JSX.Element {
  const field = (name: string) => fieldOf(request, name);
  const methods = view<Fields>(
    () => methodsOf(request.value),
    (own) => (field("methods").value = own),
  );
  const { correlate, correlations, preset } = request.value;
  return (
    <>
      <Parent draft={study} />
      <Design />
      <div class="fields thirds">
        <StudiedEffect />
        <NumberInput
          label="True effects"
          holds="numbers"
          bind={field("effects")}
          hint="Its coefficients"
          placeholder="As fitted"
        />
        <NumberInput
          label={LABELS.subjects}
          holds="counts"
          bind={field("subjects")}
          hint="Each combination is a scenario"
        />
        {!!(correlate || preset || listIn(correlations).some(Boolean)) && (
          <NumberInput
            label={LABELS.correlations}
            holds="numbers"
            bind={field("correlations")}
            hint="With a covariate that has no effect"
          />
        )}
        <NumberInput label={LABELS.replicates} bind={field("replicates")} hint="Of each scenario" />
        <NumberInput label={LABELS.seed} bind={field("seed")} placeholder="1" />
      </div>
      <Methods bind={methods} hasFrem />
      <p class="leftovers">
        Power is how often a method's final model has the studied effect; for frem-posthoc, the effect must be
        significant and the largest. Type I error is how often a covariate without any effect is in the model: after the
        forward steps of a stepwise method, and at the end of any other. frem selects nothing, and so has neither.
      </p>
      <Leftovers items={leftovers(request.value, (path) => SHOWN.test(path))} />
      <WholeRequest request={request} apart={request.value.fit ? ["fit"] : []} />
      <Launcher draft={study} text="Start the study" />
    </>
  );
}
