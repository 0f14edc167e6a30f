// What each part of the search may change in a design.
import {
  Absorption,
  ErrorForm,
  type Kinetics,
  Link,
  type Part,
  type Response,
  Shape,
  type Space,
} from "../../../schemas/develop.ts";
import { Elimination } from "../../../schemas/model.ts";
import { type Design, errorScales, isIndirect, isInhibition, parametersOf } from "./design.ts";
import type { Survey } from "./survey.ts";

export interface Change {
  apply(design: Design): Design;
  /** A downhill step leaves it out. */
  isFar?: boolean;
}

/** The changes that exclude each other. */
export type Choice = Change[];

export type Options = Required<Omit<Space, "parameters">> & { hasOccasions: boolean };

const TRANSIT_COMPARTMENTS = [1, 2, 3, 4, 5, 6, 8, 10, 14, 20];

/** The user's options, and for the rest all that the route and the data allow. The first of each is where a search starts. */
export function optionsOf(space: Space, { route, endpoints, occasion }: Survey): Options {
  const [concentration, response] = endpoints;
  // Without a depot, CMT 2 would be a peripheral compartment.
  const withDepot = Absorption.exclude(["bolus", "zero-order"]).options;
  const absorptions: Absorption[] = route === "both" ? withDepot : [...withDepot, "zero-order", "bolus"];
  const errorsOf = (isPositive?: boolean) => ErrorForm.options.filter((form) => isPositive || form !== "log-normal");
  const ascending = (values: number[]) => [...new Set(values)].sort((a, b) => a - b);
  return {
    compartments: ascending(space.compartments ?? [1, 2, 3]),
    absorption: space.absorption ?? (route === "intravenous" ? ["bolus"] : absorptions),
    transitCompartments: ascending(space.transitCompartments ?? TRANSIT_COMPARTMENTS),
    lag: space.lag ?? (route === "intravenous" ? [false] : [false, true]),
    bioavailability: space.bioavailability ?? (route === "both" ? [true, false] : [false]),
    elimination: space.elimination ?? Elimination.options,
    error: space.error ?? [...new Set<ErrorForm>(["combined", ...errorsOf(concentration.isPositive)])],
    response: space.response ?? Link.options.filter((link) => !isIndirect({ link }) || response?.baseline > 0),
    shape: space.shape ?? [...new Set(["emax" as const, ...Shape.options])],
    responseError: space.responseError ?? errorsOf(response?.isPositive),
    iiv: space.iiv,
    iov: space.iov,
    hasOccasions: occasion !== undefined,
  };
}

type Input = Pick<Kinetics, "absorption" | "transitCompartments" | "lag">;

/** Transit compartments are a delay already, so they get a lag only if every model must have one. */
export function inputsOf({ absorption: all, transitCompartments, lag: lags }: Options): Input[] {
  return all.flatMap((absorption): Input[] => {
    const unlagged = !lags.includes(false);
    if (absorption.startsWith("transit"))
      return transitCompartments.map((count) => ({ absorption, transitCompartments: count, lag: unlagged }));
    const own = absorption === "bolus" && all.length > 1 ? [unlagged] : lags;
    return own.map((lag) => ({ absorption, transitCompartments: undefined, lag }));
  });
}

/** From another absorption, every third length of chain is tried; from a chain, its neighbours and the other ending. */
function isFarInput(from: Input, to: Input, { absorption, transitCompartments: counts }: Options): boolean {
  const [before, after] = [from, to].map(({ transitCompartments }) => counts.indexOf(transitCompartments ?? 0));
  if (after < 0) return false;
  if (before >= 0) return Math.abs(after - before) > (from.absorption === to.absorption ? 1 : 0);
  const plainest = absorption.includes("transit") ? "transit" : to.absorption;
  return to.absorption !== plainest || after % 3 !== Math.min(1, counts.length - 1);
}

const kineticChange = (fields: Partial<Kinetics>, isFar?: boolean): Change => ({
  apply: (design) => ({ ...design, kinetics: design.kinetics && { ...design.kinetics, ...fields } }),
  isFar,
});

/** The design with the next shorter and the next longer chain of transit compartments. */
export function adjacentChains(design: Design, { transitCompartments: counts }: Options): Design[] {
  const at = counts.indexOf(design.kinetics?.transitCompartments ?? 0);
  return counts
    .filter((_, k) => Math.abs(k - at) === 1)
    .map((transitCompartments) => kineticChange({ transitCompartments }).apply(design));
}

function structureChoices(now: Kinetics, options: Options): Choice[] {
  const at = options.compartments.indexOf(now.compartments);
  return [
    options.compartments.map((compartments, k) => kineticChange({ compartments }, Math.abs(k - at) > 1)),
    inputsOf(options).map((input) => kineticChange(input, isFarInput(now, input, options))),
    options.bioavailability.map((bioavailability) => kineticChange({ bioavailability })),
  ];
}

function responseChoices({ response: links, shape: shapes }: Options): Choice[] {
  const change = (fields: Partial<Response>): Change => ({
    apply(design) {
      const response = { ...(design.response as Response), ...fields };
      const complete = response.complete && isInhibition(response) && response.shape !== "linear";
      return { ...design, response: { ...response, complete } };
    },
  });
  return [
    links.map((link) => change({ link })),
    shapes.map((shape) => change({ shape })),
    [true, false].map((complete) => change({ complete })),
  ];
}

function toggles(design: Design, field: "iiv" | "iov", names: string[]): Choice[] {
  return names.map((name) => {
    const toggled = (own: string[]) =>
      design[field].includes(name) ? own.filter((it) => it !== name) : [...own, name];
    return [{ apply: (it) => ({ ...it, [field]: toggled(it[field]) }) }];
  });
}

/** An η may join the block of another, or leave its own. */
function correlationChoices(design: Design): Choice[] {
  const names = design.iiv.filter((name) => !errorScales(design).includes(name));
  const join = (pair: string[]): Change => ({
    apply(it) {
      const joined = it.blocks.filter((block) => pair.some((name) => block.includes(name)));
      return { ...it, blocks: [...it.blocks.filter((block) => !joined.includes(block)), [...pair, ...joined.flat()]] };
    },
  });
  const leave = (name: string): Change => ({
    apply: (it) => ({ ...it, blocks: it.blocks.map((block) => block.filter((other) => other !== name)) }),
  });
  return [
    ...names.flatMap((name, k) => names.slice(0, k).map((other) => [join([other, name])])),
    ...design.blocks.flat().map((name) => [leave(name)]),
  ];
}

/** Some changes may leave the design as it is. */
export function choicesOf(part: Exclude<Part, "covariates">, design: Design, options: Options): Choice[] {
  const { kinetics, response, errors } = design;
  switch (part) {
    case "structure":
      return kinetics ? structureChoices(kinetics, options) : [];
    case "elimination":
      return [options.elimination.map((elimination) => kineticChange({ elimination }))];
    case "response":
      return response ? responseChoices(options) : [];
    case "error":
      return [
        ...errors.map((own, k) =>
          (own ? options[k ? "responseError" : "error"] : []).map(
            (form): Change => ({ apply: (it) => ({ ...it, errors: it.errors.with(k, form) }) }),
          ),
        ),
        ...toggles(design, "iiv", errorScales(design)),
      ];
    case "variability":
      return [
        ...toggles(design, "iiv", parametersOf(design)),
        ...toggles(design, "iov", options.hasOccasions ? parametersOf(design) : []),
      ];
    case "correlations":
      return correlationChoices(design);
  }
}
