// A report's sections as HTML, for the report's file and the dashboard alike. They need the rules of styles.ts.
import type { JSX } from "preact";
import type { Block, DataReport, Facts, Table } from "../../schemas/report.ts";
import { Plot } from "./figure.tsx";
import { formatRows, numericColumns } from "./format.ts";

export function FactList({ facts, isHeadline }: { facts: Facts; isHeadline?: boolean }): JSX.Element {
  return (
    <dl class={isHeadline ? "cv-headline" : "cv-facts"}>
      {facts.map(({ label, value }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function TableView({ table }: { table: Table }) {
  const { title, columns, marked } = table;
  const align = numericColumns(table).map((isNumeric) => (isNumeric ? "cv-number" : undefined));
  const stressed = new Set(marked);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a table that scrolls must be reachable by keyboard
    <section class="cv-scroll" tabIndex={0} aria-label={title}>
      <table>
        <thead>
          <tr>
            {columns.map(({ label }, k) => (
              <th key={k} scope="col" class={align[k]}>
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {formatRows(table).map((row, index) => (
            <tr key={index} class={stressed.has(index) ? "cv-marked" : undefined}>
              {row.map((cell, k) => (
                <td key={k} class={align[k]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

export function BlockView({ block }: { block: Block }): JSX.Element {
  if (block.type === "note") return <p>{block.text}</p>;
  if (block.type === "facts") return <FactList facts={block.facts} />;
  if (block.type === "code") {
    return (
      <figure class="cv-code">
        <figcaption>
          <b>{block.title}</b>
        </figcaption>
        <pre>{block.text}</pre>
      </figure>
    );
  }
  const caption = (
    <figcaption>
      <b>{block.title}.</b> {block.caption}
    </figcaption>
  );
  return block.type === "table" ? (
    <figure class="cv-table" id={`table-${block.id}`}>
      {caption}
      <TableView table={block} />
    </figure>
  ) : (
    <figure class="cv-figure" id={`figure-${block.id}`}>
      <Plot figure={block} />
      {caption}
    </figure>
  );
}

export function ReportView({ report }: { report: DataReport }): JSX.Element {
  const { headline, warnings, sections } = report;
  return (
    <div class="cv-report">
      {headline.length > 0 && <FactList facts={headline} isHeadline />}
      {warnings.length > 0 && (
        <aside class="cv-warnings" aria-label="Warnings">
          <b>Warnings</b>
          <ul>
            {warnings.map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </aside>
      )}
      {sections.map(({ id, title, blocks }) => (
        <section key={id} id={`section-${id}`}>
          <h2>{title}</h2>
          {blocks.map((block, k) => (
            <BlockView key={k} block={block} />
          ))}
        </section>
      ))}
    </div>
  );
}
