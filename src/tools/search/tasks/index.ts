import { fitTask } from "../../../workflow/fit-task.ts";
import { searched } from "../../sir/searched.ts";
import { curvature } from "./curvature.ts";
import { heldOutTask } from "./held-out.ts";
import { jumps } from "./jumps.ts";
import { penalisedPath } from "./path.ts";
import { regression } from "./regression.ts";
import { wald } from "./wald.ts";
import { centres, effectiveSize } from "./weights.ts";

export const SEARCH_TASKS = [
  fitTask,
  heldOutTask,
  searched,
  curvature,
  penalisedPath,
  jumps,
  wald,
  regression,
  centres,
  effectiveSize,
];
