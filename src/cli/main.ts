#!/usr/bin/env node
import { serve } from "./serve.ts";

try {
  await serve();
} catch (error) {
  console.error(`Covarium could not start: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
