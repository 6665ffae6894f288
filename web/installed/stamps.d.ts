// What `web/build` puts before the service worker's text.

declare const BUILD: string;
declare const FILES: Record<string, string>;
