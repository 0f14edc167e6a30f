import { expect } from "vitest";
import { runSteps } from "../../src/estimation/estimators/passes.ts";
import { LikelihoodSurface } from "../../src/estimation/estimators/surface.ts";
import { Compiler } from "../../src/prediction/compiler.ts";
import { expectNear } from "../support.ts";

/**
 * A central difference of 1e-5 is good to about 1e-5. Laplace's gradient holds a forward difference of 1e-3, and the
 * objective of an ODE has an error of 1e-6 that a longer step must outweigh.
 */
export function expectGradient(model, dataset) {
  const surface = new LikelihoodSurface(model, dataset, new Compiler());
  const { noise, isLaplace = model.method === "laplace" } = surface.objective.compiled;
  const step = noise ? 1e-3 : 1e-5;
  const point = surface.coordinates.toPoint(model.initial).map((x, k) => x + 0.003 * Math.sin(k + 1));
  const at = (own, gradient = new Float64Array(point.length)) =>
    runSteps(surface, surface.sweep(own, { kind: "start", tolerance: 1e-16 }, gradient));
  const gradient = new Float64Array(point.length);
  expect(at(point, gradient)).toBeLessThan(Infinity);
  const differences = point.map((x, k) => (at(point.with(k, x + step)) - at(point.with(k, x - step))) / (2 * step));
  expectNear(gradient, differences, {
    relative: noise || isLaplace ? 3e-3 : 1e-4,
    absolute: noise || isLaplace ? 3e-4 : 0,
  });
}
