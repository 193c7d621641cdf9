// A reporter for `node --test`: one line of JSON for each event that prc reads.
import { open } from "./progress.cjs";

const ROUTINE = ["test:dequeue", "test:start", "test:complete", "test:pass", "test:fail", "test:stdout"];

export default async function* report(events) {
  const emit = open("node-test");
  for await (const { type, data } of events) {
    const error = data.details?.error;
    const cause = error?.cause ?? error;
    if (ROUTINE.includes(type)) {
      emit(type.slice("test:".length), {
        name: data.name,
        nesting: data.nesting,
        file: data.file,
        message: data.message,
        suite: data.details?.type === "suite",
        skipped: data.skip !== undefined || data.todo !== undefined,
        milliseconds: data.details?.duration_ms,
        reason: [data.skip, data.todo, cause?.message].find((text) => typeof text === "string"),
        failure: error?.failureType,
        assertion: cause?.code === "ERR_ASSERTION" || cause?.name === "AssertionError",
      });
    }
    if (type === "test:stdout" || type === "test:stderr") yield data.message;
    if (type === "test:fail") yield `FAILED ${data.name}\n${cause?.stack ?? cause}\n`;
  }
  emit("end");
}
