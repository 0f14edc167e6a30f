// The Worker of a local fit process. One workerd runs all its JavaScript on one thread, so there is one per core.
import { Lane } from "../jobs/lane.ts";

const lane = new Lane();

export default {
  async fetch(request, { TOKEN }) {
    if (request.headers.get("authorization") !== TOKEN) return new Response(null, { status: 403 });
    return Response.json(lane.run(await request.json()));
  },
} satisfies ExportedHandler<{ TOKEN: string }>;
