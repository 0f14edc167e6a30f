// The Worker of a local fit process. One workerd runs all its JavaScript on one thread, so there is one per core.
import { runCall } from "./lane-handler.ts";

export default {
  fetch: (request, { TOKEN, LOADER }) =>
    request.headers.get("authorization") === TOKEN ? runCall(request, LOADER) : new Response(null, { status: 403 }),
} satisfies ExportedHandler<{ TOKEN: string; LOADER?: WorkerLoader }>;
