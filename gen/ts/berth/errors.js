// Reads what a program needs from the ConnectError of a call to Berth.
import { fromBinary } from "@bufbuild/protobuf";
import { ErrorInfoSchema } from "./v1/errors_pb.js";
import { ProblemsSchema } from "./v1/shared_pb.js";

export function reason(error) {
  return errorInfo(error).reason;
}

export function errorInfo(error) {
  return fromBinary(ErrorInfoSchema, detail(error, "google.rpc.ErrorInfo"));
}

export function problems(error) {
  return fromBinary(ProblemsSchema, detail(error, "berth.v1.Problems")).problems;
}

function detail(error, type) {
  const details = Array.isArray(error?.details) ? error.details : [];
  return details.find((d) => d.type === type)?.value ?? new Uint8Array();
}
