// The data's figures, before any job.
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DataReport } from "../../../schemas/report.ts";
import { BlockView } from "../../plots/report-view.tsx";
import { fieldsIn } from "../form/binding.ts";
import { useLoad } from "../hooks.ts";
import { Busy, Disclosure } from "../parts.tsx";
import { client } from "../session.ts";

const TYPING_SECONDS = 1;

function Figures({ report }: { report: DataReport }) {
  const [first, ...others] = report.sections
    .flatMap(({ blocks }) => blocks)
    .filter(({ type }) => type === "figure")
    .map((block, k) => <BlockView key={k} block={block} />);
  return (
    <>
      <div class="cv-report">{first}</div>
      {others.length > 0 && (
        <Disclosure summary="More plots of the data">
          <div class="cv-report">{others}</div>
        </Disclosure>
      )}
    </>
  );
}

/** Only a control stream changes how the data are read. If they cannot be, the findings say why. */
export function DataPlots({ data, stream }: { data: unknown; stream?: string }): JSX.Element | null {
  const { text, rows, ...reading } = fieldsIn(data);
  const body = { data, model: stream === undefined ? undefined : { nonmem: stream } };
  const { value: report, isBusy } = useLoad(
    (signal) => client.value.call<DataReport>("POST", "/v1/report", { body, signal }),
    [text, rows, JSON.stringify(reading), stream],
    stream === undefined ? 0 : TYPING_SECONDS,
  );
  // Every key that is pressed in the form would draw them again.
  const figures = useMemo(() => report && <Figures report={report} />, [report]);
  return figures ?? (isBusy ? <Busy>Drawing the data</Busy> : null);
}
