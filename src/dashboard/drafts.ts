// The two forms' drafts. They outlast visits to other pages and a reload, and go with their owner's key.
import { effect } from "@preact/signals";
import type { Fields } from "../client/requests.ts";
import { FIRST_MODEL } from "./analysis/model-choices.ts";
import { fieldOf, fieldsIn } from "./form/binding.ts";
import { type About, Draft } from "./form/draft.ts";
import { client, key } from "./session.ts";

const STORED_DRAFTS = "covarium-drafts";

export const analysis = new Draft({ kind: "fit", model: FIRST_MODEL, options: { tables: true } });
export const study = new Draft();
const DRAFTS = [analysis, study];

/** Gives the path of the page that shows it. */
export function openRequest(request: Fields, about?: About): string {
  (request.kind === "study" ? study : analysis).open(request, about);
  return request.kind === "study" ? "/studies" : "/";
}

/** Enough to tell that the browser has remembered another key since. */
const owner = () => key.value.slice(-6);

function store(): void {
  const drafts = DRAFTS.map(({ request: { value }, about }) => {
    const { text: _, rows: __, ...reading } = fieldsIn(value.data);
    return { request: { ...value, data: undefined }, reading, about: about.value };
  });
  sessionStorage.setItem(STORED_DRAFTS, JSON.stringify({ owner: owner(), drafts }));
}

async function restore(draft: Draft, { request, reading, about }: { request: Fields; reading: Fields; about: About }) {
  draft.open(request, about);
  if (!about.dataFrom) return;
  const { data } = await client.value.job(about.dataFrom).request();
  // Other data may have been dropped meanwhile.
  if (data && draft.about.value.dataFrom === about.dataFrom)
    fieldOf(draft.request, "data").value = { ...data, columns: undefined, ...reading };
}

export function keepDrafts(): void {
  const stored = JSON.parse(sessionStorage.getItem(STORED_DRAFTS) ?? "{}");
  sessionStorage.removeItem(STORED_DRAFTS);
  // If the job is gone, the form asks for data again.
  if (stored.owner === owner())
    for (const [k, draft] of DRAFTS.entries()) restore(draft, stored.drafts[k]).catch(() => {});
  addEventListener("pagehide", store);
  let last = key.value;
  effect(() => {
    // What was prepared before any key was given is nobody else's.
    if (key.value !== last && last) for (const draft of DRAFTS) draft.open();
    last = key.value;
  });
}
