// Starts the console, and opens the page that the URL names.

import { here } from "./core/address.js";
import { render } from "./core/dom.js";
import { follow } from "./core/live.js";
import { open, opened, screen, show } from "./core/screen.js";
import { frame } from "./frame/frame.js";
import { pageAt } from "./frame/routes.js";
import { applyTheme } from "./frame/theme.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
let openPath = "";

function openAnew() {
  const { path, query } = here();
  openPath = JSON.stringify(path);
  document.querySelector("dialog")?.close();
  open(pageAt(path), query);
}

screen.addEventListener("draw", () => {
  render(root, frame(openPath, openAnew));
  document.title = opened?.data === undefined ? "Perdure" : `${opened.page.title(opened.data)} · Perdure`;
});

addEventListener("hashchange", () => {
  const { path, query } = here();
  const isSamePage = JSON.stringify(path) === openPath;
  // A list's next page is read from its top. A changed filter leaves the focus where it is.
  const isPaging = query.get("after") !== opened?.query.get("after") && !document.activeElement?.closest(".filters");
  if (isSamePage) show(query);
  else openAnew();
  if (isSamePage && !isPaging) return;
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
});

applyTheme();
follow(openAnew);
