// A PsN scm configuration, as effects and rules.
import type { Form, SearchEffect } from "../../schemas/effect.ts";
import { InputError } from "../../schemas/input-error.ts";
import { LIMITS } from "../../schemas/limits.ts";
import { summariseContinuous } from "../data/covariates.ts";
import { type Dataset, MISSING_VALUE } from "../data/dataset.ts";
import { type Entry, listOf, numberOf, readEntries, reject } from "./psn-file.ts";
import type { Rules } from "./scm.ts";

const FORMS: Record<string, Form | undefined> = { 2: "linear", 3: "hockey-stick", 4: "exponential", 5: "power" };
const SECTIONS = [
  "",
  "test_relations",
  "valid_states",
  "included_relations",
  "ofv_forward",
  "ofv_backward",
  "code",
  "inits",
  "lower_bounds",
  "upper_bounds",
];
const READ =
  "SEARCH_DIRECTION CONTINUOUS_COVARIATES CATEGORICAL_COVARIATES P_FORWARD P_BACKWARD P_VALUE PVALUE GOF MAX_STEPS PARALLEL_STATES MISSING_DATA_TOKEN LOGIT";
/** These name files, or steer how PsN starts and restarts NONMEM. Only converged fits compete here in any case. */
const PASSED_OVER =
  "MODEL DIRECTORY LOGFILE THREADS NM_VERSION ABORT_ON_FAIL EXTRA_FILES COMPRESS DO_NOT_DROP LST_FILE RETRIES MIN_RETRIES TWEAK_INITS PICKY SEED GLOBAL_INIT ONLY_SUCCESSFUL NOABORT CLEAN";
const KNOWN = new Set(`${READ} ${PASSED_OVER}`.split(" "));

export class PsnConfig {
  private readonly entries: Entry[];

  constructor(text: string) {
    this.entries = readEntries(text);
    for (const entry of this.entries) {
      if (!SECTIONS.includes(entry.section))
        reject(entry, `The section [${entry.section}] is not supported`, "unsupported");
      const isOff = entry.value === "0" || entry.value === "";
      if (!entry.section && !KNOWN.has(entry.key) && !isOff)
        reject(entry, `The option ${entry.key.toLowerCase()} is not supported`, "unsupported");
    }
  }

  get missingValue(): number {
    const entry = this.find("", "MISSING_DATA_TOKEN");
    return entry ? numberOf(entry) : MISSING_VALUE;
  }

  rules(): Rules {
    const stated = this.find("", "SEARCH_DIRECTION");
    const direction = (["forward", "backward", "both"] as const).find((it) => it === stated?.value.toLowerCase());
    if (!direction) reject(stated, "search_direction must be forward, backward or both");
    const level = (key: string) => {
      const entry = this.find("", key) ?? this.find("", "P_VALUE") ?? this.find("", "PVALUE");
      if (entry && !(numberOf(entry) > 0 && numberOf(entry) <= 1)) reject(entry, "A p-value must lie between 0 and 1");
      return entry && numberOf(entry);
    };
    const pForward = level("P_FORWARD") ?? 0.05;
    const steps = this.find("", "MAX_STEPS");
    const criterion = this.find("", "GOF");
    if (criterion && !/^(ofv|p_?val(ue)?)$/i.test(criterion.value)) reject(criterion, "gof must be p_value or ofv");
    const table = (section: string) =>
      Object.fromEntries(this.all(section).map((entry) => [numberOf(entry, entry.key), Math.abs(numberOf(entry))]));
    return {
      direction,
      pForward,
      pBackward: level("P_BACKWARD") ?? (direction === "both" ? pForward : 0.05),
      parallelStates: this.find("", "PARALLEL_STATES")?.value === "1",
      maxSteps: steps && numberOf(steps),
      testsRemoval: false,
      thresholds:
        criterion?.value.toLowerCase() === "ofv"
          ? { forward: table("ofv_forward"), backward: table("ofv_backward") }
          : undefined,
    };
  }

  effects(dataset: Dataset): SearchEffect[] {
    const tested = this.all("test_relations").flatMap((entry) =>
      listOf(entry).map((covariate) => ({ entry, covariate })),
    );
    if (tested.length === 0) reject(undefined, "[test_relations] lists no relation");
    if (tested.length > LIMITS.effects)
      reject(undefined, `There are over ${LIMITS.effects} relations`, "limit-exceeded");
    const included = this.all("included_relations").flatMap((entry) =>
      listOf(entry).map((item) => ({ entry, covariate: item.split("-")[0], state: item.split("-")[1] ?? "2" })),
    );
    const isPair = (a: (typeof tested)[number]) => (b: (typeof tested)[number]) =>
      a.entry.key === b.entry.key && a.covariate === b.covariate;
    // A relation that is included but not among those to test stays in every model.
    const forced = included
      .filter((it) => !tested.some(isPair(it)))
      .map((it) => ({ ...this.effect(dataset, it.entry, it.covariate, it.state), forced: true }));
    const open = tested.flatMap((it) => {
      const states = this.statesOf(it.entry, it.covariate);
      const start = included.find(isPair(it));
      if (start && start.state !== "1" && !states.includes(start.state))
        reject(start.entry, `State ${start.state} is not among the valid states`);
      return states.map((state) => ({
        ...this.effect(dataset, it.entry, it.covariate, state),
        included: state === start?.state,
      }));
    });
    return [...forced, ...open];
  }

  private all(section: string): Entry[] {
    return this.entries.filter((entry) => entry.section === section);
  }

  private find(section: string, key: string): Entry | undefined {
    return this.all(section).findLast((entry) => entry.key === key);
  }

  private isCategorical(entry: Entry, covariate: string): boolean {
    if (listOf(this.find("", "CATEGORICAL_COVARIATES")).includes(covariate)) return true;
    if (listOf(this.find("", "CONTINUOUS_COVARIATES")).includes(covariate)) return false;
    return reject(entry, `${covariate} is listed as neither continuous nor categorical`);
  }

  private statesOf(entry: Entry, covariate: string): string[] {
    const isCategorical = this.isCategorical(entry, covariate);
    const stated = this.find("valid_states", isCategorical ? "CATEGORICAL" : "CONTINUOUS");
    const [first, ...states] = stated ? listOf(stated) : isCategorical ? ["1", "2"] : ["1", "2", "3"];
    return first === "1" ? states : reject(stated, "The valid states must start with 1");
  }

  private effect(dataset: Dataset, entry: Entry, covariate: string, state: string): SearchEffect {
    const parameter = entry.key;
    // The most specific key wins.
    const keys = [`${parameter}:${covariate}`, `*:${covariate}`, `${parameter}:*`, "*:*"].map(
      (pair) => `${pair}-${state}`,
    );
    const setting = (section: string) => keys.map((key) => this.find(section, key)).find(Boolean);
    const code = setting("code");
    const named =
      code &&
      (Object.values(FORMS).find((form) => form === code.value.toLowerCase()) ??
        reject(code, "Only linear, hockey-stick, exponential and power are supported in [code]", "unsupported"));
    const isCategorical = this.isCategorical(entry, covariate);
    const chosen = named ?? FORMS[state] ?? reject(entry, `State ${state} has no form`);
    if (isCategorical && chosen !== "linear")
      reject(code ?? entry, `${covariate} is categorical, and has only the linear state 2`);
    const summary = atLine(entry, () => summariseContinuous(dataset, covariate));
    const statistics: Record<string, number | undefined> = {
      MEDIAN: summary.median,
      MEAN: summary.mean,
      MINIMUM: summary.minimum,
      MAXIMUM: summary.maximum,
    };
    const values = (section: string) => {
      const own = setting(section);
      const numbers = own ? listOf(own).map((text) => statistics[text] ?? numberOf(own, text)) : [];
      return numbers.length > 1 ? numbers : numbers[0];
    };
    // PsN rounds the centre to two decimals. That is kept, unless it carries the centre out of the data or to 0.
    const rounded = Number(summary.median.toFixed(2));
    const centre = rounded !== 0 && summary.minimum <= rounded && rounded <= summary.maximum ? rounded : summary.median;
    return {
      parameter,
      covariate,
      form: isCategorical ? "categorical" : chosen,
      centre: isCategorical ? undefined : centre,
      initial: values("inits"),
      lower: values("lower_bounds"),
      upper: values("upper_bounds"),
      additive: listOf(this.find("", "LOGIT")).includes(parameter),
    };
  }
}

function atLine<T>(entry: Entry, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof InputError && !error.location.pointer) reject(entry, error.reason, error.code);
    throw error;
  }
}
