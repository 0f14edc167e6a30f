import { openBootstrap } from "./bootstrap/bootstrap.ts";
import { openExposure } from "./exposure/exposure.ts";
import { openFit } from "./fit/job.ts";
import { openForest } from "./forest/forest.ts";
import { openProfile } from "./profile/profile.ts";
import { openSir } from "./sir/job.ts";
import { openVpc } from "./vpc/vpc.ts";

export const EVALUATION_KINDS = {
  fit: openFit,
  bootstrap: openBootstrap,
  sir: openSir,
  profile: openProfile,
  vpc: openVpc,
  forest: openForest,
  exposure: openExposure,
};
