// From one smooth piece of a subject's likelihood to the next.
import { range } from "../../numerics/statistics.ts";
import type { Piece } from "./piece.ts";

const MAX_CROSSINGS = 100;
/** On each side of each delay. */
const MAX_BEYOND = 4;

interface ModeFinder {
  z: Float64Array;
  root: Float64Array;
  solveInPiece(tolerance: number, allDirections: boolean, isClose: boolean): boolean;
  stay(allDirections: boolean): boolean;
}

/**
 * Goes on from the lowest point of a piece through each wall beyond which ℓ falls further. It ends at a mode, which
 * lies on a kink if ℓ rises on both sides of that.
 */
export function crossKinks(mode: ModeFinder, piece: Piece, tolerance: number, allDirections: boolean): boolean {
  for (let crossing = 0; crossing < MAX_CROSSINGS && piece.walls.length; crossing++) {
    const before = mode.z.slice();
    const hasPassed = piece.walls.some((wall) => {
      mode.z.set(before);
      return (
        piece.cross(mode.z, wall) &&
        mode.solveInPiece(tolerance, allDirections, false) &&
        !piece.walls.some(({ delay, side }) => delay === wall.delay && side !== wall.side)
      );
    });
    if (hasPassed) continue;
    mode.z.set(before);
    return mode.stay(allDirections);
  }
  return true;
}

/** A start in each piece around the mode's own that begins within this squared distance, in conditional SDs. */
export function startsBeyond({ z, root }: ModeFinder, piece: Piece, reach: number): Float64Array[] {
  const walls = piece.delays.flatMap((_, delay) =>
    [-1, 1].flatMap((side) => range(MAX_BEYOND).map((further) => ({ delay, side, further }))),
  );
  return walls
    .filter((wall) => piece.distance(wall, root) < reach)
    .flatMap((wall) => {
      const start = z.slice();
      return piece.cross(start, wall, root) ? [start] : [];
    });
}
