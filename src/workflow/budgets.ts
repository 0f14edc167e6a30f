// Work is counted in instruction words, of which one core runs roughly a thousand million a second.

/** One call to a lane. */
export const SLICE_BUDGET = 2e9;

/** How long a thread that has other things to do, such as to hear of an abort, works at a time. */
export const TURN_BUDGET = 1e8;

/** One stateless request, which cannot be resumed: about a third of a Worker's 30 s of CPU time. */
export const REQUEST_BUDGET = 8e9;
