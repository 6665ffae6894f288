// A browser that cannot even read the app's modules runs none of them. This script is plain enough for any, and says so.

addEventListener("load", function () {
  if (document.querySelector(".screen")) return;
  document.body.textContent =
    "Heirloom could not start. Reload the page. If that does not help, this browser is too old: update it, or use another.";
});
