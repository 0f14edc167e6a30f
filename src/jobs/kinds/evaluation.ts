import { openBootstrap } from "../../evaluation/bootstrap.ts";
import { openExposure } from "../../evaluation/exposure/exposure.ts";
import { openForest } from "../../evaluation/exposure/forest.ts";
import { openProfile } from "../../evaluation/profile.ts";
import { openSir } from "../../evaluation/sir.ts";
import { openVpc } from "../../evaluation/vpc/vpc.ts";
import { openFit } from "./fit.ts";

export const EVALUATION_KINDS = {
  fit: openFit,
  bootstrap: openBootstrap,
  sir: openSir,
  profile: openProfile,
  vpc: openVpc,
  forest: openForest,
  exposure: openExposure,
};
