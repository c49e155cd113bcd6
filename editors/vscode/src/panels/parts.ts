// Names for parts of the generated types in protocol.ts.
import type { Datum, Diagnostic, Leaf, Notification, PackingAnswer, Results, Window, WindowFormat } from "./protocol";

/** A place in a program. Lines and columns count from 1; without `uri`, it is in the program itself. */
export type Place = Pick<Leaf, "uri" | "line"> & Partial<Pick<Leaf, "column">>;

/** What a page shows of a diagnostic. An error that has no place is on line 0. */
export type Problem = Place & Pick<Diagnostic, "severity" | "message">;

/** An answer to `cgis.packing` that has textures or buffers. */
export type Packing = Extract<PackingAnswer, { kernels: unknown }>;

/** Values for input scalars, as CGiS expressions by name. */
export type Assignments = Results["set"];

/** One component of an element. It is null where a captured value was never computed. */
export type Cell = Datum | null;

/** The answer to `cgis.window` in one format. */
export type WindowAs<Format extends WindowFormat> = Extract<
    Window,
    Record<Format extends "ranges" ? "min" : Format, unknown>
>;

/** What each notification brings, by its name after `$/cgis/`. */
export type Notifications = { [Each in Notification as Each["name"]]: Each["params"] };
