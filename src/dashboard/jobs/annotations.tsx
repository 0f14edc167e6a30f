import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { JobStatus } from "../../client/index.ts";
import { fieldOf } from "../form/binding.ts";
import { Input, TextArea } from "../form/controls.tsx";
import { useAction } from "../hooks.ts";
import { ErrorView } from "../parts.tsx";
import { client } from "../session.ts";

/** A job's name, note and units. */
export function AnnotationDialog({ status, onClose }: { status: JobStatus; onClose(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { label, note, dataName, units } = status;
  const texts = useSignal({ label, note, dataName, units });
  const { run, error, isBusy } = useAction();
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: Event) => {
    event.preventDefault();
    const units = texts.value.units?.trim().replace(/\s*([,:])\s*/g, "$1");
    run(async () => {
      await client.value.job(status.id).annotate({ ...texts.value, units });
      dialog.current?.close();
    });
  };
  return (
    <dialog ref={dialog} aria-labelledby="annotation-title" onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        <h2 id="annotation-title">Name and note</h2>
        <Input label="Name" bind={fieldOf(texts, "label")} maxLength={200} />
        <TextArea label="Note" bind={fieldOf(texts, "note")} rows={4} />
        {status.kind !== "study" && (
          <>
            <Input label="Data file" bind={fieldOf(texts, "dataName")} maxLength={200} />
            <Input
              label="Units"
              hint="For axes and tables, also in the runs that will follow from this one"
              bind={fieldOf(texts, "units")}
              placeholder="TIME:h, DV:mg/L, CL:L/h"
            />
          </>
        )}
        <ErrorView error={error} />
        <div class="row">
          <button type="submit" class="primary" aria-busy={isBusy}>
            Save
          </button>
          <button type="button" onClick={() => dialog.current?.close()}>
            Close
          </button>
        </div>
      </form>
    </dialog>
  );
}
