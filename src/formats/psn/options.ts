// The options of a PsN scm configuration.
import { type Entry, numberOf, PsnFile, reject } from "./file.ts";

const words = (text: string) => new Set(text.split(/\s+/));
const SECTIONS = words(`test_relations valid_states included_relations ofv_forward ofv_backward
  code inits lower_bounds upper_bounds`);
const READ = words(`search_direction continuous_covariates categorical_covariates p_forward p_backward p_value pvalue
  gof max_steps parallel_states missing_data_token logit time_varying linearize`);
/** These name files, or steer how PsN starts and restarts NONMEM. Only converged fits compete here in any case. */
const PASSED_OVER = words(`model directory logfile threads nm_version abort_on_fail extra_files compress do_not_drop
  lst_file retries min_retries tweak_inits picky seed global_init only_successful noabort clean
  rplots nmfe_options run_on_slurm run_on_sge run_on_lsf run_on_torque`);
/** These say how PsN is to get the derivatives for `linearize`, or an OFV that it would otherwise compute. */
const NOT_NEEDED = words("foce epsilon error error_code derivatives_data base_criteria_values");
/** These would change PsN's search, and have no such effect here. */
const WARNINGS: Record<string, string | undefined> = {
  fix: "every parameter is estimated in every model",
  update_derivatives: "the model is linearised once, and the result is confirmed by nonlinear fits",
};

const isOff = ({ value }: Entry) => value === "0" || value === "";

export function readPsnConfig(text: string): PsnFile {
  const file = new PsnFile(text);
  for (const entry of file.entries) {
    const { section } = entry;
    const key = entry.key.toLowerCase();
    if (section && !SECTIONS.has(section)) reject(entry, `The section [${section}] is not supported`, "unsupported");
    const isKnown = [READ, PASSED_OVER, NOT_NEEDED].some((keys) => keys.has(key)) || Object.hasOwn(WARNINGS, key);
    if (!section && !isKnown && !isOff(entry)) reject(entry, `The option ${key} is not supported`, "unsupported");
  }
  return file;
}

export const psnWarnings = (file: PsnFile): string[] =>
  Object.entries(WARNINGS).flatMap(([key, instead]) => {
    const entry = file.find(key.toUpperCase());
    return entry && !isOff(entry) ? [`The option ${key} in line ${entry.line} is not used: ${instead}.`] : [];
  });

export function psnMissingValue(file: PsnFile): number | undefined {
  const entry = file.find("MISSING_DATA_TOKEN");
  return entry && numberOf(entry);
}

export function psnRules(file: PsnFile) {
  const stated = file.find("SEARCH_DIRECTION");
  const direction = (["forward", "backward", "both"] as const).find((it) => it === stated?.value.toLowerCase());
  if (!direction) reject(stated, "search_direction must be forward, backward or both");
  const level = (key: string) => {
    const entry = file.find(key) ?? file.find("P_VALUE") ?? file.find("PVALUE");
    if (entry && !(numberOf(entry) > 0 && numberOf(entry) <= 1)) reject(entry, "A p-value must lie between 0 and 1");
    return entry && numberOf(entry);
  };
  const pForward = level("P_FORWARD") ?? 0.05;
  const steps = file.find("MAX_STEPS");
  const criterion = file.find("GOF");
  if (criterion && !/^(ofv|p_?val(ue)?)$/i.test(criterion.value)) reject(criterion, "gof must be p_value or ofv");
  const table = (section: string) =>
    Object.fromEntries(file.section(section).map((entry) => [numberOf(entry, entry.key), Math.abs(numberOf(entry))]));
  const thresholds = { forward: table("ofv_forward"), backward: table("ofv_backward") };
  const linearize = file.find("LINEARIZE");
  return {
    method: linearize && !isOff(linearize) ? ("linearised-scm" as const) : ("scm" as const),
    direction,
    pForward,
    pBackward: level("P_BACKWARD") ?? (direction === "both" ? pForward : 0.05),
    parallelStates: file.find("PARALLEL_STATES")?.value === "1",
    maxSteps: steps && numberOf(steps),
    escapes: true,
    thresholds: criterion?.value.toLowerCase() === "ofv" ? thresholds : undefined,
  };
}
