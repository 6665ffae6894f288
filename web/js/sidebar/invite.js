// A link and a QR code that open the app with this server filled in.

import { call } from "../api.js";
import { inviteLink } from "../invitation.js";
import { me } from "../live.js";
import { openDialog } from "../ui/dialog.js";
import { button, fill, h } from "../ui/dom.js";
import { field } from "../ui/form.js";
import { qrCode } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

export function inviteSomeone() {
  openDialog("Invite someone", () => {
    const hint = "If the server needs one, whoever runs it gives you a code for each person.";
    const code = field("Invite code", { required: false, maxlength: 200, hint });
    const shown = h("div.link-code");
    const link = () => inviteLink(me()?.server ?? "", code.input.value.trim());
    const draw = async () => {
      const text = link();
      const rows = await call("qr_code", { text });
      if (text === link()) fill(shown, qrCode(rows, "The invite as a QR code"), h("p.hint.address", text));
    };
    code.input.addEventListener("input", draw);
    draw();
    const copy = async () => {
      await navigator.clipboard.writeText(link());
      toast("The link was copied.");
    };
    const share = "share" in navigator && button("Share", () => navigator.share({ url: link() }), "primary");
    return [code.element, shown, h("div.buttons", button("Copy link", copy), share)];
  });
}
