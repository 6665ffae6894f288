// The page's own types, beside the generated ones.

import type { Hit, ShownMessage } from "./rpc.js";

export type * from "./rpc.js";

/** What a screen adds to a message is all optional, so the page treats every message alike. */
export type Message = ShownMessage;
export type Sent = Message & { seq: number };
export type { File as Attachment, Timeline as Tail } from "./rpc.js";
/** The page counts these in UTF-16 units, as its strings do. */
export type Highlights = Hit["highlights"];
export type Outgoing = import("./rpc.js").Calls["queue"]["params"];

export type Child = Node | string | false | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: never) => unknown)>;
type TagOf<S> = S extends `${infer Tag}.${string}` ? Tag : S;
export type ElementOf<S> = HTMLElementTagNameMap[TagOf<S> & keyof HTMLElementTagNameMap];
