import { createRoute } from "@hono/zod-openapi";
import * as z from "zod";
import { InputError } from "../../../schemas/input-error.ts";
import {
  PostedStudy,
  PresetName,
  ReplicateRequest,
  ReplicateResult,
  ScenarioMetrics,
  StudyEntry,
  StudySpec,
} from "../../../schemas/study.ts";
import { PRESETS } from "../../tools/study/presets.ts";
import { replicate } from "../jobs/stateless.ts";
import { replicatesCsv } from "./replicates-csv.ts";
import { body, deleted, json, notFound, paging, params, problems, Refusal, router, studyOf } from "./router.ts";

export const studyRoutes = router();

const Metrics = z.object({ id: z.string(), scenarios: z.array(ScenarioMetrics) }).meta({ id: "StudyMetrics" });
const Count = z.coerce.number().int().min(0);

/** In these requests the study's fields stand under /study. */
const underStudy = (pointer?: string) =>
  pointer && !/^\/(results|scenario|index)\b/.test(pointer) ? `/study${pointer}` : pointer;

function relocate(error: unknown): never {
  if (error instanceof InputError) error.location.pointer = underStudy(error.location.pointer);
  throw error;
}

studyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/presets/{name}",
    summary: "Get a preset as a specification to edit",
    request: { params: z.object({ name: PresetName }) },
    responses: { 200: json(StudySpec, "The specification"), ...problems },
  }),
  (c) => c.json(StudySpec.parse(PRESETS[c.req.valid("param").name]), 200),
);

studyRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/replicate",
    summary: "Run one replicate of a study",
    request: body(ReplicateRequest),
    responses: { 200: json(ReplicateResult, "What to post to /v1/studies"), ...problems },
  }),
  async (c) => {
    const { study, scenario, index } = c.req.valid("json");
    return c.json(
      await studyOf(c, study)
        .then((job) => replicate(job, scenario, index))
        .catch(relocate),
      200,
    );
  },
);

studyRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/studies",
    summary: "Store the metrics of replicates that you ran yourself",
    request: body(PostedStudy),
    responses: { 201: json(Metrics, "The study's metrics"), ...problems },
  }),
  async (c) => {
    const { study, results } = c.req.valid("json");
    const { service } = c.env;
    const created = await service.createJob(await studyOf(c, study).catch(relocate), { results });
    if ("code" in created) throw new Refusal({ ...created, pointer: underStudy(created.pointer) });
    if (created.problem) throw new Refusal(created.problem);
    return c.json({ id: created.id, scenarios: (await service.studyMetrics(created.id)) ?? [] }, 201);
  },
);

studyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/studies",
    summary: "List finished studies",
    request: { query: paging },
    responses: {
      200: json(z.object({ studies: z.array(StudyEntry), cursor: z.string().optional() }), "The newest first"),
      ...problems,
    },
  }),
  async (c) => c.json(await c.env.service.listStudies(c.req.valid("query")), 200),
);

studyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/studies/{id}",
    summary: "Get a finished study's metrics",
    request: { params },
    responses: { 200: json(Metrics, "The metrics of each scenario and method"), ...problems },
  }),
  async (c) => {
    const id = c.req.param("id");
    return c.json(
      { id, scenarios: (await c.env.service.studyMetrics(id)) ?? notFound("finished study with this id") },
      200,
    );
  },
);

studyRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/studies/{id}",
    summary: "Delete a study with its replicates",
    request: { params },
    responses: deleted,
  }),
  async (c) => {
    const { service } = c.env;
    const id = c.req.param("id");
    const isStudy = (await service.jobStatus(id))?.kind === "study";
    return isStudy && (await service.deleteJob(id)) ? c.body(null, 204) : notFound("study with this id");
  },
);

studyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/studies/{id}/replicates",
    summary: "Page through a study's finished replicates",
    request: { params, query: z.object({ offset: Count.default(0), limit: Count.min(1).max(1000).default(100) }) },
    responses: {
      200: json(
        z.object({
          total: z.int(),
          next: z.int().nullable().describe("The next offset."),
          results: z.array(ReplicateResult),
        }),
        "By scenario and index",
      ),
      ...problems,
    },
  }),
  async (c) => {
    const { offset, limit } = c.req.valid("query");
    const { total, results } =
      (await c.env.service.replicates(c.req.param("id"), offset, limit)) ?? notFound("study with this id");
    return c.json({ total, next: offset + limit < total ? offset + limit : null, results }, 200);
  },
);

studyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/studies/{id}/replicates.csv",
    summary: "Download a finished study's replicates",
    request: { params },
    responses: {
      200: { description: "A row per replicate and method", content: { "text/csv": { schema: z.string() } } },
      ...problems,
    },
  }),
  async (c) => {
    const id = c.req.param("id");
    const scenarios = (await c.env.service.studyMetrics(id)) ?? notFound("finished study with this id");
    const headers = {
      "content-type": "text/csv; charset=utf-8",
      "content-disposition": 'attachment; filename="replicates.csv"',
    };
    return c.body(replicatesCsv(c.env.service, id, scenarios), 200, headers) as never;
  },
);
