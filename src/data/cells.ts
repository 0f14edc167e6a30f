// What a cell's text means.
import { InputError, type Location } from "../../schemas/input-error.ts";

/** Takes a fault in the data. If it returns, reading goes on, so that all faults can be listed at once. */
export type Report = (reason: string, where: Location) => void;

export const throwFault: Report = (reason, where) => {
  throw new InputError("invalid-data", reason, { pointer: "/data", ...where });
};

const DECIMAL = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const BLANK = /^(?:NA|N\/A|#N\/A|NAN|NULL)$/i;

/** NONMEM's null item, which it reads as 0. */
export const isNull = (cell: string): boolean => cell === "" || cell === ".";
export const isBlank = (cell: string): boolean => isNull(cell) || BLANK.test(cell);
export const quoted = (cell: string): string => JSON.stringify(cell.slice(0, 40));

export class CellReader {
  /** The code of the file's decimal mark, or −1 until a cell has shown it. */
  mark: number;
  private firstWithMark = "";

  constructor(
    private readonly allowsDecimalComma: boolean,
    readonly report: Report,
  ) {
    this.mark = allowsDecimalComma ? -1 : ".".charCodeAt(0);
  }

  /** NaN for a blank cell; undefined for text. */
  parse(cell: string): number | undefined {
    if (isBlank(cell)) return Number.NaN;
    if (DECIMAL.test(cell)) return Number(cell);
    const plain = cell.replace(/[dD]/, "e").replace("\u2212", "-");
    const pointed = this.allowsDecimalComma ? plain.replace(",", ".") : plain;
    return DECIMAL.test(pointed) ? Number(pointed) : undefined;
  }

  read(cell: string, row: number, column: string): number {
    if (isNull(cell)) return Number.NaN;
    const value = this.parse(cell);
    if (value === undefined || Math.abs(value) === Infinity) {
      this.report(`${quoted(cell)} is not a number`, { row, column });
      return Number.NaN;
    }
    if (this.allowsDecimalComma && !Number.isNaN(value)) this.checkMark(cell, row, column);
    return value;
  }

  /** With both marks in one file, one of them may separate thousands. */
  private checkMark(cell: string, row: number, column: string): void {
    const mark = /[.,]/.exec(cell)?.[0].charCodeAt(0) ?? this.mark;
    if (mark === this.mark) return;
    if (this.mark >= 0) {
      const reason = `${quoted(cell)} and ${this.firstWithMark} use different decimal marks; use one, and no thousands separator`;
      this.report(reason, { row, column });
    } else [this.mark, this.firstWithMark] = [mark, `${quoted(cell)} in row ${row}`];
  }
}
