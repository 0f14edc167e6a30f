// The options of a PsN scm configuration.
import { numberOf, PsnFile, reject } from "./file.ts";

const words = (text: string) => new Set(text.split(/\s+/));
const SECTIONS = words(`test_relations valid_states included_relations ofv_forward ofv_backward
  code inits lower_bounds upper_bounds`);
const READ = words(`search_direction continuous_covariates categorical_covariates p_forward p_backward p_value pvalue
  gof max_steps parallel_states missing_data_token logit time_varying`);
/** These name files, or steer how PsN starts and restarts NONMEM. Only converged fits compete here in any case. */
const PASSED_OVER = words(`model directory logfile threads nm_version abort_on_fail extra_files compress do_not_drop
  lst_file retries min_retries tweak_inits picky seed global_init only_successful noabort clean`);

export function readPsnConfig(text: string): PsnFile {
  const file = new PsnFile(text);
  for (const entry of file.entries) {
    const { section, value } = entry;
    const key = entry.key.toLowerCase();
    if (section && !SECTIONS.has(section)) reject(entry, `The section [${section}] is not supported`, "unsupported");
    const isOff = value === "0" || value === "";
    if (!section && !READ.has(key) && !PASSED_OVER.has(key) && !isOff)
      reject(entry, `The option ${key} is not supported`, "unsupported");
  }
  return file;
}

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
  return {
    direction,
    pForward,
    pBackward: level("P_BACKWARD") ?? (direction === "both" ? pForward : 0.05),
    parallelStates: file.find("PARALLEL_STATES")?.value === "1",
    maxSteps: steps && numberOf(steps),
    escapes: true,
    thresholds: criterion?.value.toLowerCase() === "ofv" ? thresholds : undefined,
  };
}
