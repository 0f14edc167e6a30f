import { availableParallelism } from "node:os";

export function setting(name: string, fallback: number, most: number): number {
  const value = Number(process.env[name] || fallback);
  if (Number.isInteger(value) && value >= 0 && value <= most) return value;
  throw new Error(`${name} must be a whole number from 0 to ${most}`);
}

export const processCount = () => setting("COVARIUM_PROCESSES", availableParallelism(), 1024);
