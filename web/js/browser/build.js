// `web/build` replaces this file, and puts the hash of the app's other files here.

export const BUILD = "unbuilt";
