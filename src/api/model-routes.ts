import { router } from "./router.ts";

export const modelRoutes = router();
