import { z } from "zod";
import { DURATION_PATTERN } from "../time.ts";

export const int32 = () => z.int32().meta({ format: "int32" });

export const time = () => z.string().meta({ format: "date-time" });

export const duration = () =>
  z.string().max(32).regex(DURATION_PATTERN, "must be a duration such as 30s, 2m or 1h30m");

export const stringMap = () => z.record(z.string(), z.string());

const POSITIVE_QUANTITY =
  /^\+?(0*[1-9][0-9]*(\.[0-9]*)?|0*\.0*[1-9][0-9]*)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$/;
const QUANTITY_HELP = 'must be a quantity above zero, such as 250m, "0.5" or 128Mi';

/** A Kubernetes quantity above zero: a whole number, or a string such as `250m`. */
export const positiveQuantity = () =>
  z.union([z.int().min(1, QUANTITY_HELP), z.string().max(32).regex(POSITIVE_QUANTITY, QUANTITY_HELP)], {
    error: QUANTITY_HELP,
  });
