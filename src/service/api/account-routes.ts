import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { DatasetEntry, Usage } from "../../../schemas/account.ts";
import { InlineData, StoredData } from "../../../schemas/data.ts";
import { deleted, json, notFound, paging, params, problems, router } from "./router.ts";
import { bounded } from "./validation.ts";

export const accountRoutes = router();

accountRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/usage",
    summary: "See your key's quotas, and how much of them is used",
    responses: { 200: json(Usage, "The quotas"), ...problems },
  }),
  async (c) => c.json(await c.env.service.usage(), 200),
);

// A file may also be sent as it is, which the JSON validator below would refuse.
accountRoutes.post("/v1/datasets", async (c, next) => {
  if (!c.req.header("content-type")?.startsWith("text/")) return next();
  return c.json({ id: await c.env.service.putDataset({ text: await c.req.text() }) }, 201);
});

accountRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/datasets",
    summary: "Store a data set for later requests",
    request: {
      body: {
        required: true,
        content: { "application/json": { schema: bounded(InlineData) }, "text/csv": { schema: z.string() } },
      },
    },
    responses: { 201: json(StoredData, "What to send as `data`"), ...problems },
  }),
  async (c) => c.json({ id: await c.env.service.putDataset(c.req.valid("json") as InlineData) }, 201),
);

accountRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/datasets",
    summary: "List your data sets",
    request: { query: paging },
    responses: {
      200: json(z.object({ datasets: z.array(DatasetEntry), cursor: z.string().optional() }), "The newest first"),
      ...problems,
    },
  }),
  async (c) => c.json(await c.env.service.listDatasets(c.req.valid("query")), 200),
);

accountRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/datasets/{id}",
    summary: "Delete a data set",
    description: "A job keeps its own copy of its data until it is deleted too.",
    request: { params },
    responses: deleted,
  }),
  async (c) =>
    (await c.env.service.deleteDataset(c.req.param("id"))) ? c.body(null, 204) : notFound("data set with this id"),
);
