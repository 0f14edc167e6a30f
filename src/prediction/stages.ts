// How often the inputs of a graph change.

/** Of a model's whole graph. */
export const Stage = { population: 0, subject: 1, eta: 2, record: 3 } as const;

/** Of its individual part. A segment is a run of records with the same kinetic parameters. */
export const SEGMENT = 1;
export const EVENT = 2;
