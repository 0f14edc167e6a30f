// Work is counted in instruction words, of which one core runs roughly a thousand million a second.

/** One call to a lane. */
export const SLICE_BUDGET = 2e9;

/** How long a thread that has other things to do, such as to hear of an abort, works at a time. */
export const TURN_BUDGET = 1e8;

/** One stateless request, which cannot be resumed. A fit takes no further step once this is spent. */
export const REQUEST_BUDGET = 8e9;

/** Where a stateless request is refused, whatever it is doing. It leaves a fit room for its last step and its tables. */
export const REQUEST_CEILING = 2e10;

export const WORDS_PER_SECOND = 1e9;
