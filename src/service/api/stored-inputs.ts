// Replaces the ids in a request by what is stored under them, since the engine reads no storage.
import type { DataInput, InlineData } from "../../../schemas/data.ts";
import { refuse } from "../../../schemas/input-error.ts";
import type { Service } from "../jobs/service.ts";

export type Inlined<T> = T extends unknown
  ? { [K in keyof T]: K extends "data" ? Exclude<T[K], { id: string }> : T[K] }
  : never;

async function inlineData(service: Service, data: DataInput): Promise<InlineData> {
  if (!("id" in data)) return data;
  const { id, ...reading } = data;
  return { ...((await service.getDataset(id)) ?? refuse("/data/id", "No data set has this id")), ...reading };
}

export async function inline<T extends { data?: DataInput }>(service: Service, request: T): Promise<Inlined<T>> {
  return { ...request, ...(request.data && { data: await inlineData(service, request.data) }) } as Inlined<T>;
}
