import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Check, Input, Select, Switch, TextArea } from "../controls.tsx";
import { MethodPicker } from "../method-picker.tsx";
import { Disclosure } from "../parts.tsx";
import * as draft from "./draft.ts";
import { FremList, Grid } from "./grid.tsx";
import { type Space, TAKEN_BY } from "./request.ts";

export const TASKS = {
  fit: ["Fit", "Fit the model", "Estimates with their standard errors, and diagnostic plots."],
  select: ["Select covariates", "Start the search", "Searches the ticked relations. Several methods are compared."],
  frem: ["frem", "Run frem", "Estimates the effects of all ticked covariates at once, as random effects."],
  forest: [
    "Forest plot",
    "Make the forest plot",
    "How the model's covariates, and any that you tick, change parameters and exposure.",
  ],
  vpc: ["VPC", "Run the VPC", "Compares the observations with simulations from the fitted model."],
  bootstrap: ["Bootstrap", "Run the bootstrap", "Intervals from fits to resampled subjects."],
  sir: ["SIR", "Run SIR", "Intervals by sampling importance resampling."],
  profile: ["Profiles", "Profile the likelihood", "Intervals from each parameter's likelihood profile."],
} as const;

const { settings } = draft;

function Search() {
  const isUsed = (name: keyof typeof TAKEN_BY) => TAKEN_BY[name].some((it) => draft.methods.value.includes(it));
  return (
    <>
      <h3>Methods</h3>
      <MethodPicker bind={draft.methods} />
      <div class="fields">
        {isUsed("pForward") && <Input label="p to enter" bind={settings.pForward} inputMode="decimal" />}
        {isUsed("pBackward") && <Input label="p to stay" bind={settings.pBackward} inputMode="decimal" />}
        {isUsed("criterion") && (
          <Select
            label="Ranking criterion"
            bind={settings.criterion}
            options={{ "": "The method's own", aic: "AIC", aicc: "AICc", bic: "BIC" }}
          />
        )}
      </div>
    </>
  );
}

function Sampling({ space }: { space: Space }) {
  const strata = Object.fromEntries(space.covariates.filter(({ levels }) => levels).map(({ name }) => [name, name]));
  const isVpc = draft.task.value === "vpc";
  return (
    <>
      <div class="fields">
        <Input label="Samples" bind={settings.samples} inputMode="numeric" />
        <Select label="Stratify on" bind={settings.stratify} options={{ "": "Nothing", ...strata }} />
        {isVpc && (
          <Select label="Against" bind={settings.x} options={{ TIME: "Time", TAD: "Time after dose", PRED: "PRED" }} />
        )}
      </div>
      {isVpc && <Check label="Prediction-corrected" bind={settings.predictionCorrected} />}
    </>
  );
}

function Covariates({ space }: { space: Space }) {
  const task = draft.task.value;
  if (space.covariates.length === 0) return <p class="muted">The data have no covariates.</p>;
  if (task === "frem") return <FremList space={space} />;
  return (
    <>
      <h3>{task === "select" ? "Candidate relations" : "Covariate effects to add to the model"}</h3>
      <Grid space={space} pairs={task === "select" ? draft.candidates : draft.included} />
    </>
  );
}

export function TaskStep({ space }: { space?: Space }): JSX.Element {
  const task = draft.task.value;
  // Fields from an earlier run must not act unseen.
  const [hasFurther] = useState(settings.further.peek() !== "");
  const names = Object.fromEntries(Object.entries(TASKS).map(([name, [text]]) => [name, text]));
  return (
    <>
      <Switch label="Analysis" bind={draft.task} options={names} />
      <p class="muted">
        {TASKS[task][2]} {!space && "The settings appear once the data and the model can be read."}
      </p>
      {space && (
        <>
          <Covariates space={space} />
          {task === "select" && <Search />}
          {(task === "bootstrap" || task === "vpc") && <Sampling space={space} />}
          <Disclosure summary="Name, seed and further fields" isOpen={hasFurther}>
            <div class="fields">
              <Input label="Name" bind={settings.label} placeholder={draft.file.value?.name} maxLength={100} />
              <Input label="Seed" bind={settings.seed} inputMode="numeric" />
            </div>
            <TextArea
              label="Further fields of the request, as JSON"
              bind={settings.further}
              rows={3}
              placeholder='{ "options": { "method": "foce" } }'
            />
          </Disclosure>
        </>
      )}
    </>
  );
}
