import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Launcher } from "../launcher.tsx";
import { Busy, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";
import { DataStep } from "./data-step.tsx";
import * as draft from "./draft.ts";
import { ModelStep } from "./model-step.tsx";
import { draftRequest } from "./request.ts";
import { TASKS, TaskStep } from "./task-step.tsx";

const TYPING_SECONDS = 0.2;

function Step({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="step" aria-label={title}>
      <h2>{title}</h2>
      <div class="stack">{children}</div>
    </section>
  );
}

/** Anywhere on the page, since a file that misses would replace the page and the draft with it. */
function useDrop(take: (files: File[]) => void) {
  useEffect(() => {
    const handle = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", event.type === "dragover");
      if (event.type === "drop") take([...event.dataTransfer.files]);
    };
    const controller = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, handle, { signal: controller.signal });
    return () => controller.abort();
  }, []);
}

export function AnalysisPage(): JSX.Element {
  useTitle("Analysis");
  const reading = useAction();
  useDrop((files) => reading.run(() => draft.takeFiles(files)));
  const { model, error } = draft.attemptModel();
  const sheet = draft.sheet();
  const checking = useLoad(
    async (signal) => {
      const request = { model, data: draft.draftData() };
      return { sheet, check: model || sheet ? await client.value.validate(request, { signal }) : undefined };
    },
    [sheet, draft.columns.value, JSON.stringify(model)],
    TYPING_SECONDS,
  );
  const check = checking.value?.sheet === sheet ? checking.value?.check : undefined;
  const parameters = check?.model?.parameters.map(({ name }) => name);
  const space = parameters && check?.data ? { parameters, covariates: check.data.covariates } : undefined;
  const obstacle = !sheet
    ? "Add data first"
    : checking.isBusy && !check
      ? "Checking the data"
      : error || !check?.valid
        ? "Correct the problems above first"
        : undefined;
  return (
    <div class="page">
      <header class="heading">
        <h1>New analysis</h1>
        <p>Fit a population model, select its covariates, and check it.</p>
      </header>
      <ErrorView error={checking.error} />
      <Step title="Data">
        <DataStep reading={reading} check={check} model={model} />
        {sheet && checking.isBusy && !check && <Busy>Checking the data</Busy>}
      </Step>
      <Step title="Model">
        <ModelStep check={check} error={error} />
        {check?.warnings.map((text) => (
          <p key={text} class="warning">
            {text}
          </p>
        ))}
      </Step>
      <Step title="Analysis">
        <TaskStep space={space} />
      </Step>
      <Launcher
        key={draft.task.value}
        text={TASKS[draft.task.value][1]}
        label={draft.settings.label.value || draft.file.value?.name}
        obstacle={obstacle}
        onStart={draft.noteJob}
        request={() => draftRequest(space ?? { parameters: [], covariates: [] })}
      />
    </div>
  );
}
