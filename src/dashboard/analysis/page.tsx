import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { useLocation } from "preact-iso/router";
import type { ValidateInput } from "../../client/index.ts";
import { analysis } from "../drafts.ts";
import { at, listIn } from "../form/binding.ts";
import { Launcher, Parent } from "../form/launcher.tsx";
import { useAction, useLoad, useTitle } from "../hooks.ts";
import { Busy, ErrorView } from "../parts.tsx";
import { client } from "../session.ts";
import { DataStep } from "./data-step.tsx";
import { read, take } from "./files.ts";
import { ModelStep } from "./model-step.tsx";
import { startText, TaskStep } from "./task-step.tsx";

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

/** What the service finds in the draft's model and data. While other data are checked, nothing. */
function useCheck() {
  const { model, data, fit, options } = analysis.request.value;
  const method = at(options, "method");
  const records = at(data, "text") ?? at(data, "rows");
  const { value, error, isBusy } = useLoad(
    async (signal) => {
      const request = { model, data, fit, options: { method } } as ValidateInput;
      return { records, check: model || data || fit ? await client.value.validate(request, { signal }) : undefined };
    },
    [model, records, JSON.stringify({ ...(data as object), text: 0, rows: 0 }), fit, method],
    TYPING_SECONDS,
  );
  return { check: value?.records === records ? value?.check : undefined, error, isBusy };
}

export function AnalysisPage(): JSX.Element {
  useTitle("Analysis");
  const { route } = useLocation();
  const reading = useAction();
  const takeFiles = (files: File[]) => reading.run(async () => route(take(await Promise.all(files.map(read))), true));
  useDrop(takeFiles);
  const request = analysis.request.value;
  const { check, error, isBusy } = useCheck();
  const hasData = !!(request.data || at(request, "fit/job"));
  const space = {
    parameters: check?.model?.parameters.map(({ name }) => name) ?? [],
    covariates: check?.data?.covariates ?? [],
    kept: listIn(at(request, "fit/relations") ?? at(request, "model/effects")),
  };
  const obstacle = !hasData
    ? "Add data first"
    : isBusy && !check
      ? "Checking the data"
      : check?.valid
        ? undefined
        : "Correct the problems above first";
  const revision = analysis.revision.value;
  return (
    <div class="page">
      <header class="heading split">
        <div>
          <h1>New analysis</h1>
          {analysis.about.value.parent ? (
            <Parent draft={analysis} />
          ) : (
            <p>Fit a population model, select its covariates, and check it.</p>
          )}
        </div>
        <button type="button" class="quiet" onClick={() => analysis.open()}>
          Empty the form
        </button>
      </header>
      <ErrorView error={error} request={request} />
      <Step title="Data">
        <DataStep takeFiles={takeFiles} check={check} />
        {(reading.isBusy || (hasData && isBusy && !check)) && <Busy>Checking the data</Busy>}
        <ErrorView error={reading.error} />
      </Step>
      <Step title="Model">
        <ModelStep key={revision} check={check} />
        {check?.warnings.map((text) => (
          <p key={text} class="warning">
            {text}
          </p>
        ))}
      </Step>
      <Step title="Analysis">
        <TaskStep key={revision} space={space} />
      </Step>
      <Launcher draft={analysis} text={startText(request)} obstacle={obstacle} />
    </div>
  );
}
