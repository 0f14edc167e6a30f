import { createRoute } from "@hono/zod-openapi";
import { Report } from "../../schemas/report.ts";
import { params } from "./job-routes.ts";
import { json, notFound, problems, router } from "./router.ts";

export const reportRoutes = router();

reportRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/report.json",
    summary: "Get a job's tables and the series of its figures",
    request: { params },
    responses: { 200: json(Report, "The report, or as much as is known of a job that has not ended"), ...problems },
  }),
  async (c) => {
    const job = (await c.env.service.jobStatus(c.req.param("id"))) ?? notFound("job with this id");
    return c.json({ title: job.kind, job, headline: [], warnings: [], sections: [] }, 200);
  },
);
