// What an isolate of 128 MB cannot hold is refused before any work.
import { InputError } from "../../../schemas/input-error.ts";
import { LIMITS } from "../../../schemas/limits.ts";
import type { JobSpec } from "../../tools/index.ts";
import type { Question } from "./answers.ts";

function refuse(reason: string, pointer = "/data"): never {
  throw new InputError("limit-exceeded", reason, { pointer });
}

export function checkJobFits(spec: JobSpec): void {
  const text = JSON.stringify(spec);
  // V8 gives every character two bytes if one needs them.
  if (text.length * (/[\u0100-\uffff]/.test(text) ? 2 : 1) > LIMITS.deployedJobBytes)
    refuse(
      `A deployed job may hold ${LIMITS.deployedJobBytes} characters, or half as many if any is beyond Latin-1. Send data as text, without unused columns`,
    );
}

export function checkQuestionFits(_: Question): void {}
