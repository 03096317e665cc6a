import type { ErrorInfo } from "./v1/errors_pb.js";
import type { Problem } from "./v1/shared_pb.js";

/** Returns the reason, such as "INTENT_UNSATISFIABLE", or "" if the error is not Berth's. */
export declare function reason(error: unknown): string;

/** Returns the reason with its metadata. It is empty if the error is not Berth's. */
export declare function errorInfo(error: unknown): ErrorInfo;

/** Returns the faults in a document, each with its file, line and column. */
export declare function problems(error: unknown): Problem[];
