import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Fields } from "../../client/requests.ts";
import { isSearch } from "../../formats/follow-ups.ts";
import { analysis } from "../drafts.ts";
import { fieldOf, leftovers, listOf, view } from "../form/binding.ts";
import { Leftovers, Switch, TextArea } from "../form/controls.tsx";
import { Methods } from "../form/methods.tsx";
import { LABELS } from "../form/places.ts";
import { WholeRequest } from "../form/whole-request.tsx";
import { CovariateList } from "./covariate-list.tsx";
import { Effects, type Space } from "./effects.tsx";
import { methodsOf, withKind, withMethods } from "./requests.ts";
import { Settings, settingsOf } from "./settings.tsx";

/** The tab, the button that starts the job, and what it does. */
const TASKS: Record<string, [string, string, string]> = {
  develop: [
    "Find a model",
    "Find a model",
    "Searches for the structure, the residual error, the variability and the effects of the ticked covariates.",
  ],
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
  exposure: ["Exposure", "Simulate the exposure", "AUC, Cmax and trough under a regimen."],
};

const { request } = analysis;

const taskOf = (own: Fields) => (isSearch(own) ? "select" : `${own.kind}`);
export const startText = (own: Fields): string => TASKS[taskOf(own)]?.[1] ?? "Start the job";

function Tabs() {
  // A look at other tabs loses nothing: each is made from the request as it was last edited.
  const last = useRef<{ edited: Fields; shown: Fields }>(undefined);
  const task = view(
    () => taskOf(request.value),
    (kind) => {
      const edited = last.current?.shown === request.value ? last.current.edited : request.value;
      request.value = taskOf(edited) === kind ? edited : withKind(edited, kind);
      last.current = { edited, shown: request.value };
    },
  );
  const names = Object.fromEntries(Object.entries(TASKS).map(([name, [text]]) => [name, text]));
  return <Switch label="Analysis" bind={task} options={names} />;
}

function Search({ space }: { space: Space }) {
  if (request.value.psnConfig !== undefined) {
    return (
      <>
        <TextArea label={LABELS.psnConfig} bind={fieldOf(request, "psnConfig")} rows={14} />
        <p>
          <button type="button" onClick={() => (request.value = withKind(request.value, "select"))}>
            Tick the relations instead
          </button>
        </p>
      </>
    );
  }
  const methods = view(
    () => methodsOf(request.value),
    (own) => (request.value = withMethods(request.value, own)),
  );
  return (
    <>
      <h3>Candidate relations</h3>
      <Effects space={space} effects={listOf(fieldOf(request, "effects"))} areCandidates />
      <Methods bind={methods} />
    </>
  );
}

/** The field that lists covariates without their parameters, if the request has one. */
const listField = ({ kind, frem }: Fields) =>
  kind === "frem" || kind === "develop" ? "covariates" : frem ? "frem" : undefined;

function Covariates({ space }: { space: Space }) {
  const field = listField(request.value);
  const effects = listOf(fieldOf(request, "effects"));
  const names = space.covariates.map(({ name }) => name);
  if (isSearch(request.value)) return <Search space={space} />;
  return (
    <>
      {field && (
        <CovariateList names={names} bind={listOf(fieldOf(request, field))} hasLog={request.value.kind !== "develop"} />
      )}
      {(effects.value.length > 0 || (!field && names.length > 0)) && (
        <>
          <h3>Covariate effects to add to the model</h3>
          <Effects space={space} effects={effects} areCandidates={false} />
        </>
      )}
    </>
  );
}

const SHOWN = /^(kind|model|fit|data\/(text|rows|id|columns)|effects|methods?|rules|psnConfig|options\/tables)$/;

export function TaskStep({ space }: { space: Space }): JSX.Element {
  const settings = settingsOf(request.value);
  const isShown = (path: string) => SHOWN.test(path) || path in settings || path === listField(request.value);
  return (
    <>
      <Tabs />
      <p class="muted">{TASKS[taskOf(request.value)]?.[2]}</p>
      <Covariates space={space} />
      <Settings request={request} settings={settings} covariates={space.covariates} />
      <Leftovers items={leftovers(request.value, isShown)} />
      <WholeRequest request={request} apart={["model", "fit"]} />
    </>
  );
}
