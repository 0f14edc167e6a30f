import { router } from "./router.ts";

export const reportRoutes = router();
