// Typing must never decide. A deciding key counts only when it stands alone, with no typing before it or after it.
const QUIET_BEFORE_MS = 1000;
const QUIET_AFTER_MS = 450;
const STEPS = { j: 1, k: -1 };
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };

export function listen({ move, show }) {
  let [typed, waiting] = [-Infinity, 0];
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = event.timeStamp - typed < QUIET_BEFORE_MS;
    const step = target.closest?.("#list") ? ARROWS[key] : undefined;
    clearTimeout(waiting);
    if (key === "Escape") {
      typed = -Infinity;
      return document.activeElement.blur();
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) {
      event.preventDefault();
      return move(step);
    }
    if (key.length > 1 && key !== "Backspace") return;
    const isField = target.matches("input:not([type=checkbox], [type=radio]), textarea");
    if (isField || isTyping || !/^[jkn1-6]$/.test(key)) typed = event.timeStamp;
    if (isField || isTyping) return;
    if (key in STEPS) {
      move(STEPS[key]);
    } else if (/^[1-6]$/.test(key)) {
      show(key - 1);
    } else if (key === "n") {
      event.preventDefault();
      document.getElementById("note")?.focus();
    } else if (/^[adu]$/.test(key) && !event.repeat) {
      const button = document.querySelector(`[data-key=${key}]:enabled`);
      waiting = setTimeout(() => {
        typed = -Infinity;
        if (button?.isConnected) button.click();
      }, QUIET_AFTER_MS);
    }
  });
}
