import listed from "../generated/builtins.json";
import type { Role } from "./protocol.ts";

export interface Builtin {
  name: string;
  role: Role;
  entry: string;
  digest: string;
  size: number;
  cores: string[];
  /** These three come from the manual. */
  about: string;
  settings: { name: string; meaning: string }[];
  page: string;
}

/** The components that the binary embeds. scripts/generate.ts transpiles them. */
export const BUILTINS = listed as Builtin[];
