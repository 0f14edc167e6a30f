// A job that is being put together. The form shows its request, and what starts is that request.
import { batch, signal } from "@preact/signals";
import type { JobStatus } from "../../client/index.ts";
import type { Fields } from "../../client/requests.ts";
import type { Sheet } from "../../client/workbook.ts";
import { at } from "./binding.ts";

/** What goes with a request, and changes no result. */
export interface About {
  label?: string;
  parent?: string;
  dataName?: string;
  /** A job that holds these data. A reload fetches them from there, so that the browser stores none. */
  dataFrom?: string;
}

export const aboutChildOf = ({ id, dataName }: JobStatus): About => ({
  parent: id,
  dataName,
  dataFrom: id,
});

export class Draft {
  readonly request = signal<Fields>({});
  readonly about = signal<About>({});
  /** Of the workbook that the data came from. */
  readonly sheets = signal<Sheet[]>([]);
  /** Counts the requests that were opened. Controls start afresh with each. */
  readonly revision = signal(0);

  constructor(private readonly blank: Fields = {}) {
    this.open();
  }

  open(request = this.blank, about: About = {}, sheets: Sheet[] = []): void {
    batch(() => {
      this.request.value = request;
      this.about.value = about;
      this.sheets.value = sheets;
      this.revision.value = this.revision.peek() + 1;
    });
  }

  /** The next job from this draft follows from this one, and has a name of its own. */
  noteStart(status: JobStatus): void {
    this.about.value = { ...aboutChildOf(status), dataFrom: at(this.request.value, "data") ? status.id : undefined };
  }
}
