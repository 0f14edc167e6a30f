import type { JSX } from "preact";
import { Input, Select, TextArea, Tick } from "../controls.tsx";
import { prettyJson } from "../curl.ts";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { JobList } from "../jobs/list.tsx";
import { Launcher, useStart } from "../launcher.tsx";
import { MethodPicker } from "../method-picker.tsx";
import { Busy, Disclosure, Empty, ErrorView } from "../parts.tsx";
import { fill, form, own, PRESETS, studyRequest } from "./form.ts";

function Setup() {
  const source = form.source.value;
  const sources = { ...PRESETS, ...(own.value && { own: own.value.label }) };
  const { value: named, error, isBusy } = useLoad(fill, [source]);
  if (!named) return error ? <ErrorView error={error} /> : <Busy>Loading</Busy>;
  return (
    <>
      <div class="fields thirds">
        <Select label="Design" bind={form.source} options={sources} />
        <Input label="Replicates of each scenario" bind={form.replicates} inputMode="numeric" />
        <Input label="Seed" bind={form.seed} inputMode="numeric" />
        <Input label="Subjects" bind={form.subjects} hint="Each combination is a scenario" />
        <Input
          label="True effects"
          bind={form.effects}
          hint="Coefficients of the true covariate"
          placeholder="As fitted"
        />
        {source !== "own" && (
          <Input label="Correlations" bind={form.correlations} hint="With a covariate that has no effect" />
        )}
      </div>
      {source !== "own" && (
        <>
          <h3>The paper's methods</h3>
          <div class="row">
            {Object.entries(named).map(([name, settings]) => (
              <Tick key={name} label={name} hint={prettyJson(settings)} bind={form.presetMethods} items={[name]} />
            ))}
          </div>
        </>
      )}
      <h3>{source === "own" ? "Methods" : "Further methods"}</h3>
      <MethodPicker bind={form.methods} />
      <Disclosure summary="Model, population and candidates">
        <TextArea label="The design, as JSON" bind={form.design} rows={22} />
      </Disclosure>
      <Launcher
        text="Start the study"
        label={source === "own" ? own.value?.label : "Variation on Amann & Wicha"}
        obstacle={isBusy ? "Loading" : undefined}
        request={() => studyRequest(named)}
      />
    </>
  );
}

export function StudiesPage(): JSX.Element {
  useTitle("Studies");
  const start = useStart();
  const { run, error, isBusy } = useAction();
  const startPaper = () => run(() => start({ kind: "study", preset: "amann-wicha" }, "Amann & Wicha 2023"));
  return (
    <div class="page">
      <header class="heading">
        <h1>Simulation studies</h1>
        <p>Simulate trials with a known covariate effect, and see how often each method finds it.</p>
      </header>
      <section class="card stack" aria-label="The paper's study">
        <div class="split">
          <div>
            <h2>Amann &amp; Wicha 2023</h2>
            <p class="muted">
              scm against frem in 48 scenarios of 1000 replicates. The curves fill in as it runs, and stay if you
              cancel.
            </p>
          </div>
          <button type="button" class="primary" aria-busy={isBusy} onClick={startPaper}>
            Start the paper's study
          </button>
        </div>
        <ErrorView error={error} />
      </section>
      <section class="card stack" aria-label="Your own study">
        <h2>Your own study</h2>
        <p class="muted">Vary the paper's design, or take your own from the page of a finished covariate selection.</p>
        <Setup />
      </section>
      <section class="card stack" aria-label="Earlier studies">
        <h2>Earlier studies</h2>
        <JobList kind="study" empty={<Empty title="No studies yet">Those that you start will be listed here.</Empty>} />
      </section>
    </div>
  );
}
