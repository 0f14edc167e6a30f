// A control stream, run as NONMEM would run it, with the same files as the outcome.
import { within } from "../../../schemas/input-error.ts";
import { dataPathOf } from "../../formats/model-file.ts";
import { STREAM } from "../../formats/nonmem/import.ts";
import { problemsOf, streamOf } from "../../formats/nonmem/problems.ts";
import { type ControlRecord, invalid } from "../../formats/nonmem/records.ts";
import type { Run } from "../../formats/nonmem/results/run.ts";
import { tableText } from "../../formats/nonmem/results/table-file.ts";
import { hasOption, type TableRecord } from "../../formats/nonmem/results/table-record.ts";
import { readSimulation } from "../../formats/nonmem/simulation.ts";
import { Compiler } from "../../prediction/compiler.ts";
import { TableColumns } from "../outputs/table-columns.ts";
import type { Host } from "./host.ts";
import { type ProblemData, ProblemRunner } from "./problem.ts";

const NOTES = {
  time: "The time of a covariance step is part of its estimation time.",
  random: "The simulation's random numbers are Covarium's own. The same seed gives other numbers in NONMEM.",
  sampling:
    "Steps keep the names of their methods. SAEM and IMP are run by the exact likelihood, and ITS by FOCE or Laplace.",
};

export class StreamRunner {
  /** What has been run so far, also after a refusal. */
  readonly run: Pick<Run, "stream" | "stem" | "messages" | "problems">;
  private readonly compiler = new Compiler();
  private readonly tableFiles = new Set<string>();
  private seed = 1;

  constructor(
    stream: string,
    stem: string,
    private readonly host: Host,
  ) {
    this.run = { stream, stem, messages: [], problems: [] };
  }

  async runAll(): Promise<void> {
    const problems = within(STREAM, () => problemsOf(this.run.stream));
    let data: ProblemData | undefined;
    for (const [index, records] of problems.entries()) {
      const isReused = records.some((record) => record.name === "DATA" && problems[index - 1]?.includes(record));
      const problem = within(STREAM, () => this.open(records, index, isReused ? data : undefined));
      try {
        await this.runProblem(problem);
      } finally {
        if (problem.run.subproblems.some((steps) => steps.length || problem.steps.length === 0))
          this.run.problems.push(problem.run);
        this.note(...problem.warnings);
      }
      if (this.hasFailed && !problem.run.isSimulated) return;
      data = problem.left;
    }
  }

  /** Whether some objective function had no value. */
  get hasFailed(): boolean {
    return this.run.problems.some(({ subproblems }) =>
      subproblems.flat().some(({ result }) => typeof result === "string"),
    );
  }

  private note(...messages: string[]): void {
    this.run.messages = [...new Set([...this.run.messages, ...messages])];
  }

  private open(records: ControlRecord[], index: number, reused?: ProblemData): ProblemRunner {
    const { host, compiler } = this;
    const path = dataPathOf(streamOf(records)) ?? invalid("The control stream has no $DATA");
    const seed = readSimulation(records.filter(({ name }) => name === "SIMULATION"))?.sources[0].seed;
    this.seed = seed ?? this.seed;
    const position = { seed: this.seed, scenario: seed === undefined ? index : 0 };
    return new ProblemRunner(records, reused ?? { text: host.readData(path) }, { host, compiler, position });
  }

  private fileOf({ file, number }: TableRecord): string {
    return file ?? `${this.run.stem}.tab${number}`;
  }

  private async runProblem(problem: ProblemRunner): Promise<void> {
    const { host, tableFiles } = this;
    const { tables, steps, run } = problem;
    for (const table of tables) {
      const file = this.fileOf(table);
      if (!table.file) this.note(`The $TABLE in line ${table.line} has no FILE, so it is written to ${file}.`);
      if (hasOption(table, "FORWARD") && tableFiles.has(file)) continue;
      tableFiles.delete(file);
      host.clear(file);
    }
    if (run.isSimulated) this.note(NOTES.random);
    if (steps.some(({ record }) => record.asksCovariance)) this.note(NOTES.time);
    if (steps.some(({ record }) => record.method.phases)) this.note(NOTES.sampling);
    for await (const tabled of problem.subproblems()) {
      const columns = new TableColumns(tabled, tables);
      for (const table of tables.filter((it) => tabled.hasConverged || !hasOption(it, "CONDITIONAL"))) {
        const file = this.fileOf(table);
        host.write(file, tableText(table, columns, tableFiles.has(file)), tableFiles.has(file));
        tableFiles.add(file);
      }
      this.note(...columns.warnings);
    }
  }
}
