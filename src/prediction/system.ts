// What the kinetics need from the model's code.
import { InputError } from "../../schemas/input-error.ts";
import type { Node } from "../language/graph.ts";
import { EXIT } from "../language/syntax.ts";
import { compartmentCount } from "../model/model.ts";
import { range } from "../numerics/statistics.ts";
import type { Route } from "./routes.ts";
import type { Trace } from "./trace.ts";

export interface Dosing extends Route {
  fraction: Node;
  lag: Node;
  /** The modelled rate or duration, if the route has one. */
  modelled: Node;
}

export interface ClosedForm {
  kind: "closed";
  absorption?: Node;
  elimination: Node;
  peripherals: { to: Node; from: Node }[];
  /** Where each compartment stands in the order depot, central, peripherals; −1 for one that is not followed. */
  places: number[];
}

export interface Derivatives {
  kind: "derivatives";
  /** DADT(n), without the output compartment. */
  slopes: Node[];
  /** Each MTIME(n) whose MPAST(n) the code reads. */
  modelTimes: Node[];
}

export interface System<Dynamics = ClosedForm | Derivatives> {
  dynamics: Dynamics;
  dosing: Dosing[];
  initialAmounts: Node[];
}

export function systemOf({ kinetics, graph, pk, des, usage, amounts, modelTimes }: Trace): System | undefined {
  if (!kinetics) return undefined;
  const modelled = ({ compartment, input }: Route) => {
    if (input === "bolus" || input === "rate") return graph.one;
    const [rate, name] = input === "modelled-rate" ? [-1, `R${compartment}`] : [-2, `D${compartment}`];
    const node = pk.get(name);
    if (node) return node;
    throw new InputError("invalid-model", `The data have doses with RATE ${rate}, which need ${name}`, {
      pointer: "/model",
    });
  };
  const compartments = range(compartmentCount(kinetics));
  const exit = des.variables.get(EXIT) ?? graph.zero;
  const slopeOf = (c: number) => graph.select(exit, graph.number(Number.NaN), des.get(`DADT(${c + 1})`) ?? graph.zero);
  return {
    dynamics:
      kinetics.kind === "differential"
        ? { kind: "derivatives", slopes: compartments.map(slopeOf), modelTimes: [...modelTimes] }
        : {
            kind: "closed",
            absorption: kinetics.absorption && pk.evaluate(kinetics.absorption),
            elimination: pk.evaluate(kinetics.elimination),
            peripherals: kinetics.peripherals.map(({ to, from }) => ({ to: pk.evaluate(to), from: pk.evaluate(from) })),
            places: compartments,
          },
    dosing: usage.routes.map((route) => ({
      ...route,
      fraction: pk.get(`F${route.compartment}`) ?? graph.one,
      lag: pk.get(`ALAG${route.compartment}`) ?? graph.zero,
      modelled: modelled(route),
    })),
    initialAmounts: amounts.map((_, k) => pk.get(`A_0(${k + 1})`) ?? graph.zero),
  };
}

export function mapSystem({ dynamics, dosing, initialAmounts }: System, image: (node: Node) => Node): System {
  return {
    dynamics:
      dynamics.kind === "derivatives"
        ? { ...dynamics, slopes: dynamics.slopes.map(image), modelTimes: dynamics.modelTimes.map(image) }
        : {
            ...dynamics,
            absorption: dynamics.absorption && image(dynamics.absorption),
            elimination: image(dynamics.elimination),
            peripherals: dynamics.peripherals.map(({ to, from }) => ({ to: image(to), from: image(from) })),
          },
    dosing: dosing.map((it) => ({
      ...it,
      fraction: image(it.fraction),
      lag: image(it.lag),
      modelled: image(it.modelled),
    })),
    initialAmounts: initialAmounts.map(image),
  };
}

export function nodesOf(system: System | undefined): Node[] {
  const nodes: Node[] = [];
  if (system) mapSystem(system, (node) => nodes[nodes.push(node) - 1]);
  return nodes;
}
