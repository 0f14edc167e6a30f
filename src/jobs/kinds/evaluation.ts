import { openFit } from "./fit.ts";

export const EVALUATION_KINDS = { fit: openFit };
