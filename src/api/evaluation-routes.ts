import { router } from "./router.ts";

export const evaluationRoutes = router();
