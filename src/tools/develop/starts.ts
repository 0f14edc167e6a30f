// Where the parameters that a change brings in start: at values that leave the parent's curve much as it was.
import type { Kinetics, Response } from "../../../schemas/develop.ts";
import { range } from "../../numerics/statistics.ts";
import { type Design, isIndirect, isInhibition } from "./design.ts";
import type { Sizes } from "./survey.ts";

/** By name. */
export type Values = Record<string, number | undefined>;

const clearanceAt = ({ CL = 0, VMAX = 0, KM = 1 }: Values, concentration: number) => CL + VMAX / (KM + concentration);

function elimination(from: Kinetics, to: Kinetics, values: Values, { low, middle, high }: Sizes): Values[] {
  if (from.elimination === to.elimination) return [];
  const clearance = clearanceAt(values, middle);
  if (to.elimination === "linear") return [{ CL: clearance }];
  const isMixed = to.elimination === "mixed";
  const share = isMixed ? 0.5 : 1;
  const KM = values.KM ?? (isMixed ? Math.sqrt(low * middle) : high);
  return [{ CL: (1 - share) * clearance, VMAX: share * clearance * (KM + middle), KM }];
}

/** A further compartment may be a deep one behind the others, or a quick one split off the central. Both are tried. */
function distribution(from: Kinetics, to: Kinetics, values: Values, { middle }: Sizes): Values[] {
  if (from.compartments === to.compartments) return [];
  const clearance = clearanceAt(values, middle);
  const { V = 1, Q = 3 * clearance, V2 = V / 2, Q3 = 0, V3 = 0 } = values;
  if (to.compartments > from.compartments) {
    const isSecond = to.compartments === 2;
    const deep = 0.3 * Math.min(Q, clearance);
    return isSecond
      ? [
          { Q: deep, V2: V },
          { V: V / 2, Q, V2 },
        ]
      : [
          { Q, V2, Q3: deep, V3: V + V2 },
          { V: 0.6 * V, Q: 4 * Math.max(Q, clearance), V2: 0.4 * V, Q3: Q, V3: V2 },
        ];
  }
  // A compartment that fills slowly adds little to the volume that the samples see.
  const seen = (flow: number, volume: number) => Math.min(volume, (V * flow) / clearance);
  return [to.compartments === 2 ? { Q: Q + Q3, V2: V2 + Math.min(V3, (V2 * Q3) / Q) } : { V: V + seen(Q, V2) }];
}

/** The mean time that absorption takes stays the same. */
function absorption(from: Kinetics, to: Kinetics, values: Values, { early }: Sizes): Values[] {
  if (from.absorption === to.absorption && from.lag === to.lag) return [];
  const { KA = Infinity, DUR = 0, MTT = 0 } = values;
  const whole = (values.LAG ?? 0) + 1 / KA + DUR / 2 + MTT || early;
  const LAG = to.lag ? Math.min(values.LAG ?? early / 2, whole / 2) : 0;
  const rest = whole - LAG;
  // A short infusion keeps to the first-order curve. A long one mostly ends at zero order, far above its own parent.
  if (from.absorption === "first-order" && to.absorption === "sequential") {
    const DUR = Math.min(early / 4, rest);
    return [{ LAG, DUR, KA: 1 / (rest - DUR / 2) }];
  }
  const halves = { KA: 2 / rest, DUR: rest, MTT: rest / 2 };
  const isShared = to.absorption === "sequential" || to.absorption === "transit-first-order";
  return [{ LAG, ...(isShared ? halves : { KA: 1 / rest, DUR: 2 * rest, MTT: rest }) }];
}

/** A delay may be short or long against the sampling. Both are tried. */
function response(from: Response, to: Response, values: Values, drug: Sizes, own: Sizes): Values[] {
  const isSameKind = from.link === to.link || (from.link !== "none" && !isIndirect(from) && !isIndirect(to));
  const { baseline, change, late } = own;
  const size = isIndirect(to) ? Math.max(Math.abs(change / baseline), 0.1) : change;
  const fresh = {
    E0: baseline || change / 10,
    EMAX: 1.5 * size,
    IMAX: Math.min(1.3 * size, 0.9),
    EC50: drug.middle,
    SLOPE: (isInhibition(to) ? Math.min(size, 0.5) : size) / drug.high,
    HILL: 1,
  };
  const start = isSameKind ? { ...fresh, ...values } : fresh;
  const known = values.KOUT ?? values.KE0;
  const rates = known ? [known] : to.link === "direct" || to.link === "none" ? [1] : [3 / late, 15 / late];
  return rates.map((rate) => ({ ...start, KOUT: rate, KE0: rate }));
}

/** One set of typical values for each start. Parameters that no rule concerns keep the parent's. */
export function startsOf(from: Design, to: Design, values: Values, [drug, effect]: Sizes[]): Values[] {
  const [before, after] = [from.kinetics, to.kinetics];
  const rules = [elimination, distribution, absorption];
  const variants = before && after ? rules.map((rule) => rule(before, after, values, drug)) : [];
  if (from.response && to.response) variants.push(response(from.response, to.response, values, drug, effect));
  const count = Math.max(1, ...variants.map(({ length }) => length));
  return range(count).map((k) => Object.assign({ BIO: 0.7, ...values }, ...variants.map((own) => own[k] ?? own[0])));
}
