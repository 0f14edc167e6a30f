// The compartments of a JSON model: closed forms where they exist, and else differential equations.
import type { JsonModel } from "../../../schemas/model.ts";
import { parseExpression } from "../../language/parser.ts";
import { assign, binary, name, rewritten, type Statement, targetsOf } from "../../language/syntax.ts";
import { amount, equationsOf, type Flow } from "../../model/flows.ts";
import { checkCompartments, type Kinetics, type Mammillary } from "../../model/model.ts";
import { range } from "../../numerics/statistics.ts";
import { fail, generated, type Sources } from "./source.ts";

/** Parameters of the default dose compartment, and NONMEM's names for them. */
const DOSING = { LAG: "ALAG1", BIO: "F1", DUR: "D1" };
const TRANSIT_COMPARTMENTS = 3;

const formula = (text: string) => parseExpression(text, Number.NaN);

export class Structure {
  /** Runs once the parameters are known. */
  readonly pk: Statement[] = [];
  private readonly compartments: { name: string; initiallyOff: boolean }[] = [];
  private readonly flows: Flow[] = [];
  /** Runs before the derivatives. */
  private readonly helpers: Statement[] = [];
  private closedForm?: Mammillary;

  /** `defined` holds the parameters and what `equations` set. */
  constructor(
    private readonly json: JsonModel,
    private readonly defined: ReadonlySet<string>,
    sources: Sources,
  ) {
    const { compartments, absorption, elimination, transitCompartments, odes, flows, odeEquations } = json;
    if (!compartments && (absorption || elimination !== "linear"))
      fail("compartments", "Absorption and elimination need a central compartment");
    if (transitCompartments && absorption !== "transit")
      fail("transitCompartments", 'This needs "absorption": "transit"');
    if (compartments) this.addDisposition();
    odes.forEach((state, k) => {
      this.add(state.name, `odes/${k}/name`, state.initiallyOff);
    });
    this.helpers.push(...sources.code("odeEquations", odeEquations));
    if (json.response) this.addResponse(json.response);
    odes.forEach(({ name: own, derivative, initial }, k) => {
      const to = this.numberOf(own);
      if (derivative !== undefined)
        this.flows.push({ from: 0, to, flux: sources.formula(`odes/${k}/derivative`, derivative) });
      if (initial !== undefined) this.pk.push(assign(`A_0(${to})`, sources.formula(`odes/${k}/initial`, initial)));
    });
    flows.forEach((flow, k) => {
      const [from, to] = (["from", "to"] as const).map((end) => {
        const own = flow[end];
        return own === undefined
          ? 0
          : this.numberOf(own) || fail(`flows/${k}/${end}`, `No compartment is called ${own}`);
      });
      this.flows.push({ from, to, flux: binary(sources.formula(`flows/${k}/rate`, flow.rate), "*", amount(from)) });
    });
    if (flows.length) this.closedForm = undefined;
    if (odeEquations && !this.compartments.length) fail("odeEquations", "The model has no compartments");
    if (!this.compartments.length) return;
    for (const [ours, theirs] of Object.entries(DOSING))
      if (defined.has(ours)) this.pk.push(assign(theirs, name(ours)));
  }

  get names(): string[] {
    return this.compartments.map((it) => it.name);
  }

  /** A compartment that sums `variable`, as `code` sets it, over time. */
  addIntegral(own: string, code: readonly Statement[], variable: string): void {
    const to = this.add(own, "likelihood");
    const atT = rewritten(code, (term) => (term.kind === "name" && term.name === "TIME" ? name("T") : term));
    this.helpers.push(...atT, assign(`${own}_RATE`, name(variable)));
    this.flows.push({ from: 0, to, flux: name(`${own}_RATE`) });
  }

  /** The code with A(n) in place of each compartment's name. */
  withAmounts(code: readonly Statement[]): Statement[] {
    return rewritten(code, (term) =>
      term.kind === "name" && this.numberOf(term.name) ? amount(this.numberOf(term.name)) : term,
    );
  }

  /** The kinetics, and the error code that goes with them. */
  finish(observations: readonly Statement[]): { kinetics?: Kinetics; error: Statement[] } {
    const assigned = [...targetsOf([...this.helpers, ...observations])].find((target) => this.numberOf(target));
    if (assigned) fail("odes", `${assigned} is the amount in a compartment, which code cannot set`);
    if (this.closedForm || !this.compartments.length) {
      return { kinetics: this.closedForm, error: this.withAmounts([...this.helpers, ...observations]) };
    }
    const central = this.json.compartments ? this.numberOf("CENTRAL") : 0;
    const concentration = binary(amount(central), "/", name(`S${central}`));
    const equations = rewritten(
      this.withAmounts([...this.helpers, ...equationsOf(this.flows, this.compartments.length)]),
      (term) => (central && term.kind === "name" && term.name === "F" ? concentration : term),
    );
    const { compartments, json } = this;
    return {
      kinetics: {
        kind: "differential",
        compartments,
        equations,
        defaultDose: 1,
        defaultObservation: central || 1,
        observesCmt: !!json.observeByCmt,
      },
      error: this.withAmounts(observations),
    };
  }

  /** A compartment's number, from 1; 0 if there is no such compartment. */
  private numberOf(own: string): number {
    return this.compartments.findIndex((it) => it.name === own) + 1;
  }

  private add(own: string, pointer: string, initiallyOff = false): number {
    if (this.numberOf(own) || this.defined.has(own) || /^[FTY]$|^(TIME|DV|IPRED)$/.test(own))
      fail(pointer, `The name ${own} is taken`);
    checkCompartments(this.compartments.length + 1);
    this.closedForm = undefined;
    return this.compartments.push({ name: own, initiallyOff });
  }

  private flow(from: string, to: string, flux: string): void {
    this.flows.push({ from: this.numberOf(from), to: this.numberOf(to), flux: formula(flux) });
  }

  /** The first of these names that is defined. */
  private need(what: string, ...names: string[]): string {
    return names.find((it) => this.defined.has(it)) ?? fail("parameters", `${what} needs ${names[0]}`);
  }

  private addDisposition(): void {
    const {
      compartments,
      absorption,
      elimination,
      transitCompartments = TRANSIT_COMPARTMENTS,
      observeByCmt,
    } = this.json;
    const what = `A model with ${compartments} compartments`;
    const volume = this.need(what, "V", "V1");
    if (absorption)
      this.need(
        `"absorption": "${absorption}"`,
        { "first-order": "KA", "zero-order": "DUR", transit: "MTT" }[absorption],
      );
    const hasKa = this.defined.has("KA");
    const peripherals = [["Q", "Q2"], ["Q3"]].slice(0, compartments - 1).map((names, k) => {
      const flow = this.need(what, ...names);
      return {
        own: `PERIPHERAL${k + 1}`,
        to: `${flow} / ${volume}`,
        from: `${flow} / ${this.need(what, `V${k + 2}`)}`,
      };
    });
    const transits = absorption === "transit" ? range(transitCompartments).map((k) => `TRANSIT${k + 1}`) : [];
    const chain = transits.length ? ["DEPOT", ...transits, ...(hasKa ? ["ABSORPTION"] : [])] : hasKa ? ["DEPOT"] : [];
    // The dose, central and peripheral compartments keep NONMEM's numbers whatever the absorption.
    for (const own of [...chain.slice(0, 1), "CENTRAL", ...peripherals.map((it) => it.own), ...chain.slice(1)])
      this.add(own, "parameters");
    // The mean time through the depot and n transit compartments is (n + 1) / KTR (Savic et al. 2007).
    chain.forEach((own, k) => {
      this.flow(
        own,
        chain[k + 1] ?? "CENTRAL",
        `${hasKa && k === chain.length - 1 ? "KA" : `${transits.length + 1} / MTT`} * ${own}`,
      );
    });
    for (const { own, to, from } of peripherals) {
      this.flow("CENTRAL", own, `${to} * CENTRAL`);
      this.flow(own, "CENTRAL", `${from} * ${own}`);
    }
    if (elimination !== "michaelis-menten") this.flow("CENTRAL", "", `${this.need(what, "CL")} / ${volume} * CENTRAL`);
    if (elimination !== "linear") {
      const [vmax, km] = ["VMAX", "KM"].map((key) => this.need("Michaelis-Menten elimination", key));
      this.flow("CENTRAL", "", `${vmax} * F / (${km} + F)`);
    }
    const scale = `S${this.numberOf("CENTRAL")}`;
    if (!this.defined.has(scale)) this.pk.push(assign(scale, name(volume)));
    if (elimination !== "linear" || transits.length) return;
    this.closedForm = {
      kind: "mammillary",
      absorption: hasKa ? name("KA") : undefined,
      elimination: formula(`CL / ${volume}`),
      peripherals: peripherals.map(({ to, from }) => ({ to: formula(to), from: formula(from) })),
      observesCmt: !!observeByCmt,
    };
  }

  /** A concentration of 0 is kept out of Hill's power, which has no derivative there. */
  private occupancy(driver: string, half: string): string[] {
    return this.defined.has("HILL")
      ? ["OCCUPANCY = 0", `IF (${driver} > 0) OCCUPANCY = ${driver}**HILL / (${half}**HILL + ${driver}**HILL)`]
      : [`OCCUPANCY = ${driver} / (${half} + ${driver})`];
  }

  /** The indirect responses are those of Dayneka, Garg and Jusko (1993), from a steady baseline. */
  private addResponse(type: NonNullable<JsonModel["response"]>): void {
    const { defined } = this;
    const need = (...names: string[]) => this.need(`"response": "${type}"`, ...names);
    for (const own of ["OCCUPANCY", "RESPONSE"]) if (defined.has(own)) fail("response", `The name ${own} is taken`);
    let driver = this.json.compartments ? "F" : "CONC";
    if (defined.has("KE0")) {
      this.add("EFFECT_SITE", "parameters");
      this.flow("", "EFFECT_SITE", `KE0 * (${driver} - EFFECT_SITE)`);
      driver = "EFFECT_SITE";
    }
    const isLinear = defined.has("SLOPE") && !defined.has("EC50") && !defined.has("IC50");
    this.helpers.push(
      ...generated(...(isLinear ? [`OCCUPANCY = ${driver}`] : this.occupancy(driver, need("EC50", "IC50")))),
    );
    const inhibition = ["IMAX", "EMAX"].find((it) => defined.has(it)) ?? "1";
    const most = isLinear ? "SLOPE" : type.startsWith("inhibit") ? inhibition : need("EMAX");
    if (type === "emax") {
      this.helpers.push(...generated(`RESPONSE = ${defined.has("E0") ? "E0 + " : ""}${most} * OCCUPANCY`));
      return;
    }
    const factor = ` * (1 ${type.startsWith("inhibit") ? "-" : "+"} ${most} * OCCUPANCY)`;
    this.pk.push(assign(`A_0(${this.add("RESPONSE", "response")})`, name(need("E0"))));
    this.flow("", "RESPONSE", `E0 * ${need("KOUT")}${type.endsWith("input") ? factor : ""}`);
    this.flow("RESPONSE", "", `KOUT * RESPONSE${type.endsWith("output") ? factor : ""}`);
  }
}
