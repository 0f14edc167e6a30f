import { version as release } from "../../../package.json";

/** The hash of the engine's bundle, which the build defines. */
declare const ENGINE_HASH: string;

/** Changes with the engine's code, and not only with a release. */
export const version = `${release}+${ENGINE_HASH}`;
