import { router } from "./router.ts";

export const selectionRoutes = router();
