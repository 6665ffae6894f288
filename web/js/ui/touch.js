// What a phone needs beyond a small layout: a long press, and room for its keyboard.

const LONG_PRESS_MS = 500;
/** A finger that moves this many pixels is scrolling. */
const SLACK = 10;

/**
 * Calls `action` at a right click or a long press. An iPhone has no `contextmenu` event, and Android sends one by itself.
 * @param {HTMLElement} element
 * @param {(event: MouseEvent) => boolean} isWanted
 * @param {(point: MouseEvent) => void} action
 */
export function onMenuGesture(element, isWanted, action) {
  /** The finger that is down, and whether it has been there long enough. @type {{ start: PointerEvent, isLong: boolean } | null} */
  let press = null;
  element.addEventListener("contextmenu", (event) => {
    if (!isWanted(event)) return;
    event.preventDefault();
    if (press) press.isLong = true;
    else action(event);
  });
  element.addEventListener("pointerdown", (start) => {
    const own = start.pointerType === "touch" && isWanted(start) ? { start, isLong: false } : null;
    press = own;
    if (own) setTimeout(() => (own.isLong = true), LONG_PRESS_MS);
  });
  element.addEventListener("pointermove", ({ x, y }) => {
    if (press && Math.hypot(x - press.start.x, y - press.start.y) > SLACK) press = null;
  });
  element.addEventListener("pointercancel", () => (press = null));
  // The menu opens as the finger lifts. Any sooner, lifting it would count as a tap outside the menu, and close it.
  element.addEventListener("touchend", (event) => {
    const ended = press;
    press = null;
    if (!ended?.isLong) return;
    event.preventDefault();
    action(ended.start);
  });
}

/** An iPhone lays its keyboard over the page, where other phones shrink the page. This has it shrink too. */
export function keepAboveKeyboard() {
  const view = visualViewport;
  view?.addEventListener("resize", () => {
    // Zooming in also shrinks what is visible, and must leave the layout alone.
    const isCovered = view.scale === 1 && view.height < document.documentElement.clientHeight - 1;
    document.documentElement.style.setProperty("--visible-height", isCovered ? `${view.height}px` : null);
    if (isCovered) scrollTo(0, 0);
  });
}
