// The Worker of a local fit process. One workerd runs all its JavaScript on one thread, so there is one per core.
import { runCall } from "./lane-handler.ts";

export default {
  fetch: (request, { TOKEN }) =>
    request.headers.get("authorization") === TOKEN ? runCall(request) : new Response(null, { status: 403 }),
} satisfies ExportedHandler<{ TOKEN: string }>;
