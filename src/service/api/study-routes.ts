import * as z from "zod";
import { InputError } from "../../../schemas/input-error.ts";
import {
  PostedStudy,
  PresetName,
  ReplicateRequest,
  ReplicateResult,
  ScenarioMetrics,
  StudyEntry,
  StudyPlan,
  StudyPlanRequest,
  StudySpec,
} from "../../../schemas/study.ts";
import { studyJob } from "../../tools/study/job.ts";
import { PRESETS } from "../../tools/study/presets.ts";
import { replicatesCsv } from "./replicates-csv.ts";
import { type Call, idempotency, notFound, paging, Refusal, respond, route } from "./router.ts";
import { inline, isSmall } from "./stored-inputs.ts";

const Metrics = z.object({ id: z.string(), scenarios: z.array(ScenarioMetrics) }).meta({ id: "StudyMetrics" });
const Count = z.coerce.number().int().min(0);

/** In these requests the study's fields stand under /study. */
const underStudy = (pointer?: string) =>
  pointer && !/^\/(results|scenario|index)\b/.test(pointer) ? `/study${pointer}` : pointer;

function relocate(error: unknown): never {
  if (error instanceof InputError) error.location.pointer = underStudy(error.location.pointer);
  throw error;
}

const answering =
  (name: "replicate" | "studyPlan") =>
  async ({ c, service, body }: Call<Pick<z.infer<typeof ReplicateRequest>, "study">>) => {
    const inputOf = async () => ({ ...body, study: await inline(service, body.study, []) });
    const outcome = await service
      .answer(name, inputOf, { isSmall: name === "replicate" && isSmall({ c }, body.study) })
      .catch(relocate);
    if ("problem" in outcome) outcome.problem.pointer = underStudy(outcome.problem.pointer);
    return respond({ c }, outcome);
  };

const scenariosOf = async ({ service, id }: Call) =>
  (await service.studyMetrics(id)) ?? notFound("finished study with this id");

export const studyRoutes = [
  route("GET /v1/presets/{name}", {
    operationId: "getPreset",
    summary: "Get a preset as a specification to edit",
    params: z.object({ name: PresetName }),
    answer: [StudySpec, "The specification"],
    handle: ({ c }) => StudySpec.parse(PRESETS[PresetName.parse(c.req.param("name"))]),
  }),
  route("POST /v1/replicate", {
    operationId: "runReplicate",
    summary: "Run one replicate of a study",
    body: ReplicateRequest,
    answer: [ReplicateResult, "What to post to /v1/studies"],
    handle: answering("replicate"),
  }),
  route("POST /v1/studies/plan", {
    operationId: "planStudy",
    summary: "Check a study, and list the replicates to run",
    body: StudyPlanRequest,
    answer: [StudyPlan, "The scenarios, and how many replicates each has"],
    handle: answering("studyPlan"),
  }),
  route("POST /v1/studies", {
    operationId: "createStudy",
    summary: "Store the metrics of replicates that you ran yourself",
    body: PostedStudy,
    headers: idempotency,
    answer: [Metrics, "The study's metrics"],
    statuses: [201],
    async handle({ c, service, body: { study, results } }) {
      const job = await inline(service, study, []).then(studyJob).catch(relocate);
      const created = await service.createJob(
        { ...job, isPosted: true },
        { results, idempotencyKey: c.req.header("idempotency-key") },
      );
      if ("code" in created) throw new Refusal({ ...created, pointer: underStudy(created.pointer) });
      if (created.problem) throw new Refusal(created.problem);
      return { id: created.id, scenarios: (await service.studyMetrics(created.id)) ?? [] };
    },
  }),
  route("GET /v1/studies", {
    operationId: "listStudies",
    summary: "List finished studies",
    query: paging,
    answer: [z.object({ studies: z.array(StudyEntry), cursor: z.string().optional() }), "The newest first"],
    handle: ({ service, query }) => service.listStudies(query),
  }),
  route("GET /v1/studies/{id}", {
    operationId: "getStudy",
    summary: "Get a finished study's metrics",
    answer: [Metrics, "The metrics of each scenario and method"],
    handle: async (call) => ({ id: call.id, scenarios: await scenariosOf(call) }),
  }),
  route("DELETE /v1/studies/{id}", {
    operationId: "deleteStudy",
    summary: "Delete a study with its replicates",
    handle: async ({ service, id }) =>
      ((await service.jobStatus(id))?.kind === "study" && (await service.deleteJob(id))) ||
      notFound("study with this id"),
  }),
  route("GET /v1/studies/{id}/replicates", {
    operationId: "listReplicates",
    summary: "Page through a study's finished replicates",
    query: z.object({ offset: Count.default(0), limit: paging.shape.limit }),
    answer: [
      z.object({
        total: z.int(),
        next: z.int().nullable().describe("The next offset."),
        results: z.array(ReplicateResult),
      }),
      "By scenario and index",
    ],
    async handle({ service, id, query: { offset, limit } }) {
      const { total, results } = (await service.replicates(id, offset, limit)) ?? notFound("study with this id");
      return { total, next: offset + limit < total ? offset + limit : null, results };
    },
  }),
  route("GET /v1/studies/{id}/replicates.csv", {
    operationId: "downloadReplicates",
    summary: "Download a finished study's replicates",
    answer: ["text/csv", "A row per replicate and method"],
    handle: async (call) =>
      call.c.body(replicatesCsv(call.service, call.id, await scenariosOf(call)), 200, {
        "content-type": "text/csv; charset=utf-8",
        "content-disposition": 'attachment; filename="replicates.csv"',
      }),
  }),
];
