import * as z from "zod";
import { DatasetEntry, Usage } from "../../../schemas/account.ts";
import { InlineData, StoredData } from "../../../schemas/data.ts";
import { bodyText } from "./body.ts";
import { notFound, paging, type Route, route } from "./router.ts";

export const accountRoutes: Route[] = [
  route("GET /v1/usage", {
    operationId: "getUsage",
    summary: "See your key's quotas, and how much of them is used",
    answer: [Usage, "The quotas"],
    handle: ({ service }) => service.usage(),
  }),
  // A file may also be sent as it is, which the JSON validator below would refuse.
  (app) =>
    app.post("/v1/datasets", async (c, next) => {
      if (!c.req.header("content-type")?.startsWith("text/")) return next();
      return c.json({ id: await c.env.service.putDataset({ text: await bodyText(c.req.raw) }) }, 201);
    }),
  route("POST /v1/datasets", {
    operationId: "createDataset",
    summary: "Store a data set for later requests",
    body: InlineData,
    textBody: "text/csv",
    answer: [StoredData, "What to send as `data`"],
    statuses: [201],
    handle: async ({ service, body }) => ({ id: await service.putDataset(body) }),
  }),
  route("GET /v1/datasets", {
    operationId: "listDatasets",
    summary: "List your data sets",
    query: paging,
    answer: [z.object({ datasets: z.array(DatasetEntry), cursor: z.string().optional() }), "The newest first"],
    handle: ({ service, query }) => service.listDatasets(query),
  }),
  route("DELETE /v1/datasets/{id}", {
    operationId: "deleteDataset",
    summary: "Delete a data set",
    description: "A job keeps its own copy of its data until it is deleted too.",
    handle: async ({ service, id }) => (await service.deleteDataset(id)) || notFound("data set with this id"),
  }),
];
