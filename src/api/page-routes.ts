import { router } from "./router.ts";

export const pageRoutes = router();

pageRoutes.get("/", (c) => c.redirect("/openapi.json"));
