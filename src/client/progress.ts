// A job's progress in words, for the terminal and the dashboard.
import type { JobStatus } from "../../schemas/job.ts";

export function durationText(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(seconds < 0.995 ? 2 : 1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export type Standing = Pick<JobStatus, "tasks" | "secondsLeft"> & Partial<JobStatus>;

export const shareDone = ({ tasks }: Standing): number => Math.min(1, tasks.done / Math.max(1, tasks.planned));

export function progressText({ state, tasks, secondsLeft, resumes }: Standing): string {
  if (resumes) return `Paused by the key's quota until ${new Date(resumes).toLocaleString()}`;
  if (state === "queued") return "Waiting for a lane";
  return [
    `${tasks.done} of ${tasks.planned} ${tasks.planned === 1 ? "task" : "tasks"}`,
    tasks.failed && `${tasks.failed} failed`,
    secondsLeft && `about ${durationText(Math.max(1, secondsLeft)).replace(/\.\d s/, " s")} left`,
  ]
    .filter(Boolean)
    .join(", ");
}
