// What the kinetics need from the model's code.
import { InputError } from "../../schemas/input-error.ts";
import type { Node } from "../language/graph.ts";
import type { Route } from "./routes.ts";
import type { Trace } from "./trace.ts";

export interface Dosing extends Route {
  fraction: Node;
  lag: Node;
  /** The modelled rate or duration, if the route has one. */
  modelled: Node;
}

export interface System {
  absorption?: Node;
  elimination: Node;
  peripherals: { to: Node; from: Node }[];
  dosing: Dosing[];
  initialAmounts: Node[];
}

export function systemOf({ model, graph, pk, usage, amounts }: Trace): System | undefined {
  const { kinetics } = model;
  if (!kinetics) return undefined;
  if (kinetics.kind === "differential") throw new InputError("unsupported", "Differential equations are not supported");
  const modelled = ({ compartment, input }: Route) => {
    if (input === "bolus" || input === "rate") return graph.one;
    const [rate, name] = input === "modelled-rate" ? [-1, `R${compartment}`] : [-2, `D${compartment}`];
    const node = pk.get(name);
    if (node) return node;
    throw new InputError("invalid-model", `The data have doses with RATE ${rate}, which need ${name}`, {
      pointer: "/model",
    });
  };
  return {
    absorption: kinetics.absorption && pk.evaluate(kinetics.absorption),
    elimination: pk.evaluate(kinetics.elimination),
    peripherals: kinetics.peripherals.map(({ to, from }) => ({ to: pk.evaluate(to), from: pk.evaluate(from) })),
    dosing: usage.routes.map((route) => ({
      ...route,
      fraction: pk.get(`F${route.compartment}`) ?? graph.one,
      lag: pk.get(`ALAG${route.compartment}`) ?? graph.zero,
      modelled: modelled(route),
    })),
    initialAmounts: amounts.map((_, k) => pk.get(`A_0(${k + 1})`) ?? graph.zero),
  };
}

export function mapSystem(system: System, image: (node: Node) => Node): System {
  return {
    absorption: system.absorption && image(system.absorption),
    elimination: image(system.elimination),
    peripherals: system.peripherals.map(({ to, from }) => ({ to: image(to), from: image(from) })),
    dosing: system.dosing.map((it) => ({
      ...it,
      fraction: image(it.fraction),
      lag: image(it.lag),
      modelled: image(it.modelled),
    })),
    initialAmounts: system.initialAmounts.map(image),
  };
}

export function nodesOf(system: System | undefined): Node[] {
  const nodes: Node[] = [];
  if (system) mapSystem(system, (node) => nodes[nodes.push(node) - 1]);
  return nodes;
}
