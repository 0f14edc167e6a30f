// Once for all files, which would otherwise build over each other.
export { build as setup } from "../cli/command.ts";
