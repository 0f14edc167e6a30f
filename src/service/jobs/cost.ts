// What an owner is charged, in instruction words. A clock would count waiting, or stand still.

/** Reading and writing text, and all else that no loop counts. */
const WORDS = { call: 2e5, character: 30 };

export const handlingOf = (characters: number): number => WORDS.call + WORDS.character * characters;
