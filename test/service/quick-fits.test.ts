import { afterAll, expect, it, vi } from "vitest";
import { FitRequest } from "../../schemas/fit.ts";
import { QuickFits } from "../../src/service/cloudflare/quick-fits.ts";
import { bolusModel, bolusRows, fit } from "../support.ts";

vi.useFakeTimers({ toFake: ["Date"] });
afterAll(() => vi.useRealTimers());

const small = { model: bolusModel, data: { rows: bolusRows(10) } };

/** Whether the second request is answered on the API's thread, after `first` came back from a fit process. */
async function second(request, { work = 1e6, ms = 0, underWay = 1 } = {}) {
  const fits = Object.assign(new QuickFits(), { underWay });
  const elsewhere = async () => {
    vi.setSystemTime(Date.now() + ms);
    return { body: "elsewhere", work };
  };
  expect((await fits.answer(FitRequest.parse(small), elsewhere)).body).toBe("elsewhere");
  return (await fits.answer(FitRequest.parse(request), elsewhere)).body;
}

it("a small fit of a known model is answered at once, with the same digits", async () => {
  expect(JSON.parse(await second(small))).toEqual(JSON.parse(JSON.stringify(fit(small))));
});

it.each([
  ["in a burst", small, { underWay: 2 }],
  ["after much work", small, { work: 1e9 }],
  ["after a long time", small, { ms: 1000 }],
  ["of another model", { ...small, model: { ...bolusModel, method: "fo" } }],
  ["of large data", { ...small, data: { rows: bolusRows(1000) } }],
  ["that turns out long", { ...small, data: { rows: bolusRows(200) }, options: { modeStarts: 1000 } }],
  ["with a fault", { ...small, data: { rows: [] } }],
])("a fit %s goes to a fit process", async (_, request, conditions) => {
  expect(await second(request, conditions)).toBe("elsewhere");
});
