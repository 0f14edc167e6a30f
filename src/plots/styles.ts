/** The rules of these components. Every colour is mixed from the text's, so they suit a light or a dark page. */
export const STYLES = `
.cv-report { counter-reset: cv-table cv-figure; max-width: 56rem; overflow-wrap: anywhere;
  --cv-rule: color-mix(in srgb, currentColor 18%, transparent);
  --cv-wash: color-mix(in srgb, currentColor 5%, transparent);
  --cv-muted: color-mix(in srgb, currentColor 72%, transparent); }
.cv-report h2 { font-size: 1.2rem; margin: 2.4rem 0 1rem; padding-bottom: .3rem; border-bottom: 1px solid var(--cv-rule);
  break-after: avoid; }
.cv-report p { font-size: .9rem; }
.cv-report figure { margin: 1.6rem 0; }
.cv-report figcaption { font-size: .85rem; line-height: 1.45; margin: .5rem 0; }
.cv-table figcaption, .cv-code figcaption { break-after: avoid; }
.cv-table figcaption b::before { counter-increment: cv-table; content: "Table " counter(cv-table) ". "; }
.cv-figure figcaption b::before { counter-increment: cv-figure; content: "Figure " counter(cv-figure) ". "; }
.cv-figure, .cv-table:not(:has(tr:nth-child(20))), .cv-panels > div, .cv-report tr { break-inside: avoid; }
.cv-report pre { margin: 0; padding: .8rem 1rem; background: var(--cv-wash); border-radius: 4px; white-space: pre-wrap;
  font: .8rem/1.5 ui-monospace, Menlo, Consolas, monospace; }

.cv-report dt { color: var(--cv-muted); }
.cv-report dd { margin: 0; }
.cv-headline { display: flex; flex-wrap: wrap; gap: .8rem 2.2rem; margin: 1.2rem 0; padding: .9rem 1.1rem;
  background: var(--cv-wash); border-radius: 4px; }
.cv-headline dt { font-size: .78rem; }
.cv-headline dd { font-size: 1.05rem; font-weight: 600; }
.cv-facts { font-size: .9rem; }
.cv-facts div { display: grid; grid-template-columns: min(13rem, 38%) 1fr; gap: 1rem; padding: .12rem 0; }
.cv-warnings { margin: 1.2rem 0; padding: .7rem 1.1rem; border-left: 4px solid #e69f00; background: #e69f001c;
  font-size: .9rem; }
.cv-warnings ul { margin: .3rem 0 0; padding-left: 1.1rem; }

.cv-scroll { overflow-x: auto; }
.cv-report table { width: max-content; min-width: 100%; max-width: max(100%, 44rem); border-collapse: collapse; border-block: 1.5px solid; font-size: .83rem;
  font-variant-numeric: tabular-nums; overflow-wrap: normal; }
.cv-report th, .cv-report td { padding: .22rem .55rem; border: 0; text-align: left; vertical-align: baseline; }
.cv-report th { border-bottom: 1px solid; font-weight: 600; vertical-align: bottom; }
.cv-report table:not(:has(th:nth-child(5))) { min-width: min(100%, 28rem); max-width: 100%; }
.cv-report .cv-number + :not(.cv-number) { padding-left: 1.4rem; }
.cv-report .cv-number { text-align: right; }
.cv-report td.cv-number, .cv-report td:first-child { white-space: nowrap; }
.cv-marked { font-weight: 600; background: var(--cv-wash); }

.cv-plot { container-type: inline-size; }
.cv-legend { display: flex; flex-wrap: wrap; justify-content: center; gap: .1rem 1.2rem; margin: 0 0 .4rem; padding: 0;
  list-style: none; font: .8rem/1.4 Helvetica, Arial, sans-serif; }
.cv-legend svg { width: 1.5em; margin-right: .4em; vertical-align: -.1em; }
.cv-panels { display: flex; flex-wrap: wrap; }
.cv-panels > :only-child { margin-inline: auto; }
.cv-panels svg { display: block; width: 100%; height: auto; }
.cv-columns-1 > div { width: 100%; }
.cv-columns-2 > div { width: 50%; }
.cv-columns-3 > div { width: 33.33%; }
.cv-columns-4 > div { width: 25%; }
.cv-panels .cv-narrow { display: none; }
@container (width < 560px) {
  .cv-panels { justify-content: center; }
  .cv-columns-2 > div { width: min(100%, 430px); }
  .cv-columns-3 > div { width: max(50%, 210px); max-width: 300px; flex-grow: 1; }
  .cv-columns-4 > div { width: 50%; }
  .cv-panels .cv-wide { display: none; }
  .cv-panels .cv-narrow { display: block; max-width: 460px; margin: auto; }
}
@media print {
  .cv-report { print-color-adjust: exact; }
  .cv-scroll { overflow: visible; }
  .cv-report table { max-width: 100%; font-size: .76rem; }
  .cv-report th, .cv-report td { padding-inline: .35rem; }
}
`;
