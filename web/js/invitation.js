// Invite links. What one carries is in its fragment, which a browser sends to no server.

const STORED = "invitation";

/**
 * What the link that opened this tab carried. It is moved from the address, and so from the browser's history, to the
 * tab's own storage.
 * @type {{ server?: string, invite?: string }}
 */
export const invitation = take();

function take() {
  const given = new URLSearchParams(location.hash.slice(1));
  const carried = { server: given.get("server") ?? undefined, invite: given.get("invite") ?? undefined };
  try {
    if (carried.server || carried.invite) {
      history.replaceState(null, "", location.pathname + location.search);
      sessionStorage.setItem(STORED, JSON.stringify(carried));
    }
    return JSON.parse(sessionStorage.getItem(STORED) ?? "{}");
  } catch {
    // With site data blocked this throws, and the page must still come far enough to say so.
    return carried;
  }
}

export const forgetInvitation = () => sessionStorage.removeItem(STORED);

/** The folder that the app is served from. */
export const appAddress = new URL(".", location.href).href;

/** @param {string} server @param {string} invite It may be empty. */
export function inviteLink(server, invite) {
  return `${appAddress}#${new URLSearchParams(invite ? { invite, server } : { server })}`;
}

// A link that is opened in a tab which shows the app already loads nothing.
addEventListener("hashchange", () => /[#&](invite|server)=/.test(location.hash) && location.reload());
