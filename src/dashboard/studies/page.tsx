import type { JSX } from "preact";
import type { PresetName } from "../../../schemas/study.ts";
import { study } from "../drafts.ts";
import { useStart } from "../form/launcher.tsx";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { JobList } from "../jobs/list.tsx";
import { Busy, Empty, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";
import { Setup } from "./setup.tsx";

const PRESETS: Record<PresetName, string> = {
  "amann-wicha": "Continuous covariate",
  "amann-wicha-categorical": "Categorical covariate",
};

async function openPreset(name: PresetName, signal?: AbortSignal): Promise<void> {
  study.open({ kind: "study", ...(await client.value.preset(name, { signal })), replicates: 100 });
}

function OwnStudy() {
  const choosing = useAction();
  const isEmpty = !study.request.value.kind;
  const { error } = useLoad(async (signal) => isEmpty && openPreset("amann-wicha", signal), [isEmpty]);
  return (
    <section class="card stack" aria-label="Your own study">
      <div class="split">
        <h2>Your own study</h2>
        <div class="row">
          <span class="muted">Start from the paper's design:</span>
          {Object.entries(PRESETS).map(([name, text]) => (
            <button key={name} type="button" onClick={() => choosing.run(() => openPreset(name as PresetName))}>
              {text}
            </button>
          ))}
        </div>
      </div>
      {!study.about.value.parent && (
        <p class="muted">To study a design of your own, choose “Study this design” on the page of a finished search.</p>
      )}
      <ErrorView error={error ?? choosing.error} />
      {isEmpty ? !error && <Busy>Loading</Busy> : <Setup key={study.revision.value} />}
    </section>
  );
}

export function StudiesPage(): JSX.Element {
  useTitle("Studies");
  const start = useStart();
  const { run, error, isBusy } = useAction();
  const startPaper = () => run(() => start({ kind: "study", preset: "amann-wicha" }, { label: "Amann & Wicha 2023" }));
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
      <OwnStudy />
      <section class="card stack" aria-label="Earlier studies">
        <h2>Earlier studies</h2>
        <JobList kind="study" empty={<Empty title="No studies yet">Those that you start will be listed here.</Empty>} />
      </section>
    </div>
  );
}
