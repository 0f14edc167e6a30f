// A report as one HTML file that needs nothing else, and a figure as one SVG file.
import { renderToString } from "preact-render-to-string";
import type { JobStatus } from "../../schemas/job.ts";
import type { Figure } from "../../schemas/plot.ts";
import type { Report } from "../../schemas/report.ts";
import { PlotFile } from "../plots/figure.tsx";
import { FactList, ReportView } from "../plots/report-view.tsx";
import { STYLES } from "../plots/styles.ts";
import { plural } from "./blocks.ts";

/** The content security policy. The HTML repeats it, so that it also applies to a saved file. */
export const POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

const PAGE = `
:root { color-scheme: light dark; }
body { max-width: 56rem; margin: 0 auto; padding: 2.5rem 1rem 4rem; color: #1a1d21; background: #fff;
  font: 15px/1.55 Helvetica, Arial, sans-serif; }
h1 { margin: 0; font-size: 1.9rem; line-height: 1.2; }
header p { margin: .4rem 0 1rem; font-size: .85rem; opacity: .75; overflow-wrap: anywhere; }
header .cv-facts div { grid-template-columns: 3rem 1fr; }
header dt { opacity: .75; }
header dd { margin: 0; overflow-wrap: anywhere; }
nav { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; font-size: .9rem; }
a { color: #1668a8; text-decoration: none; }
a:hover { text-decoration: underline; }
@media screen and (prefers-color-scheme: dark) { body { color: #e3e6ea; background: #15181c; } a { color: #6cb6f0; } }
@page { margin: 18mm 16mm; @bottom-center { content: counter(page); font: 9pt Helvetica, Arial, sans-serif; } }
@media print { :root { color-scheme: light; font-size: 14px; } body { padding: 0; font-size: 13px; } nav { display: none; } }
`;

/** Of one job, of several, or of a data set. */
export type Document = Omit<Report, "job"> & { job?: JobStatus; jobs?: JobStatus[] };

function originOf({ job, jobs = job ? [job] : [] }: Document): string {
  if (jobs.length === 0) return "Covarium";
  const [date] = jobs
    .map((it) => (it.finished ?? it.created).slice(0, 16).replace("T", " "))
    .sort()
    .reverse();
  const versions = [...new Set(jobs.map(({ version }) => version))].join(", ");
  return `Covarium ${versions} · ${date} UTC · ${job ? `job\u00a0${job.id}` : plural(jobs.length, "run")}`;
}

function Page({ report }: { report: Document }) {
  const { title, inputs = [], sections } = report;
  return (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content={POLICY} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title}</title>
        <style dangerouslySetInnerHTML={{ __html: PAGE + STYLES }} />
      </head>
      <body>
        <header>
          <h1>{title}</h1>
          <p>{originOf(report)}</p>
          {inputs.length > 0 && <FactList facts={inputs} />}
          <nav>
            {sections.map(({ id, title }) => (
              <a key={id} href={`#section-${id}`}>
                {title}
              </a>
            ))}
          </nav>
        </header>
        <main>
          <ReportView report={report} />
        </main>
      </body>
    </html>
  );
}

export const htmlOf = (report: Document): string => `<!doctype html>${renderToString(<Page report={report} />)}`;

export const svgOf = (figure: Figure): string => renderToString(<PlotFile figure={figure} />);
