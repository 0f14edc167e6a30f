// The dashboard and the API reference. Their files are part of the Worker, so no asset router stands before the API.
import { etag } from "hono/etag";
import { secureHeaders } from "hono/secure-headers";
import { getMimeType } from "hono/utils/mime";
import { notFound, type Route } from "./router.ts";

/** By name; set by the build. */
declare const PAGE_FILES: Record<string, string>;

const SELF = ["'self'"];
const NONE = ["'none'"];

const policy = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  // With no referrer at all, browsers send `Origin: null`, which a service without a key refuses.
  referrerPolicy: "same-origin",
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
});

export const pageRoutes: Route = (app) =>
  app.on("GET", ["/", "/jobs", "/jobs/:id", "/compare", "/studies", "/docs", "/assets/:file"], policy, etag(), (c) => {
    const name = c.req.param("file") ?? "index.html";
    if (!Object.hasOwn(PAGE_FILES, name)) notFound("such file");
    return c.body(PAGE_FILES[name], 200, { "content-type": `${getMimeType(name)}`, "cache-control": "no-cache" });
  });
