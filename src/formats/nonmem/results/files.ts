// Every file of a run but its tables.
import { blockValues, isZero } from "../../../model/model.ts";
import { MATRICES } from "../../../model/slots.ts";
import { listingText } from "./listing.ts";
import { rawFiles } from "./raw-files.ts";
import { type ProblemRun, placedSteps, type Run } from "./run.ts";
import { xmlText } from "./xml.ts";

export type TextFile = [name: string, parts: Iterable<string>];

/** NONMEM's spelling of "no bound". */
const UNBOUNDED = 1e6;

/** The records of FCON from which a problem's parameters can be counted. A block that is SAME has none. */
function controlRecords({ title, model }: ProblemRun): string[] {
  const { theta, initial } = model;
  const [omega, sigma] = MATRICES.map((kind) =>
    model[kind].blocks
      .filter(({ sameAs }) => sameAs === undefined)
      .map((block) => {
        const values = blockValues(initial[kind], block);
        return `BLST   ${block.fixed || isZero(values) ? 1 : " "} ${values.flat()}`;
      }),
  );
  const sizes = [theta.length, initial.omega.length, initial.sigma.length, 0, 0, 0, omega.length, 0, sigma.length];
  const bounds = (side: "lower" | "upper") =>
    theta.map((it, k) =>
      it.fixed ? initial.theta[k] : Number.isFinite(it[side]) ? it[side] : Math.sign(it[side]) * UNBOUNDED,
    );
  return [
    `PROB    ${title}`,
    `STRC    ${sizes.map((size) => String(size).padStart(4)).join("")}`,
    ...(theta.length ? [`THTA    ${initial.theta}`, `LOWR    ${bounds("lower")}`, `UPPR    ${bounds("upper")}`] : []),
    ...omega,
    ...sigma,
    "ESTM",
  ];
}

export function resultFiles(run: Run, listing = `${run.stem}.lst`): TextFile[] {
  const { stem, problems } = run;
  const results: TextFile[] = [
    ...rawFiles(placedSteps(run).flat(2), stem),
    [`${stem}.xml`, [xmlText(run)]],
    ["FCON", [`${problems.flatMap(controlRecords).join("\n")}\n`]],
  ];
  // Last, since tools wait for it and then read the others.
  return [...(problems.length ? results : []), [listing, [listingText(run)]]];
}
