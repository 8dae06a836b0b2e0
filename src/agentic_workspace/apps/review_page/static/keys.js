// Typing must never decide. A deciding key counts only when it stands alone, with no other key just before or after it.
const QUIET_BEFORE_MS = 1000;
const QUIET_AFTER_MS = 450;
const STEPS = { j: 1, k: -1 };
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const MOVING = /^[jkn1-7]$/;
const DECIDING = /^[adurl]$/;

export function listen({ move, show, warn }) {
  let lastTyped = -Infinity;
  let lastKey = -Infinity; // Also a key that only moves: "ja" is a word.
  let waiting = null;

  function forgetKeys() {
    lastTyped = lastKey = -Infinity;
  }

  function decide(key) {
    const button = document.querySelector(`[data-key=${key}]`);
    if (!button) return warn(`“${key}” does nothing here.`);
    if (button.disabled) return warn(`“${key}” was ignored, because this item has only just appeared.`);
    const timer = setTimeout(() => {
      waiting = null;
      forgetKeys();
      if (button.isConnected) button.click();
      else warn(`“${key}” was ignored, because the item changed.`);
    }, QUIET_AFTER_MS);
    waiting = { key, timer };
  }

  function ignoreAsTyping(key) {
    warn(`“${key}” was ignored as typing. Wait a second, then press it alone. For a note, press “n” first.`);
  }

  addEventListener("keydown", (event) => {
    const { key, target, timeStamp } = event;
    if (waiting) {
      clearTimeout(waiting.timer);
      ignoreAsTyping(waiting.key);
      waiting = null;
    }
    if (key === "Escape") {
      forgetKeys();
      return document.activeElement.blur();
    }
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS && target.closest?.("#list")) {
      event.preventDefault();
      return move(ARROWS[key]);
    }
    if (key.length > 1 && key !== "Backspace") return;
    if (key === " " && target.matches("button, [type=checkbox], [type=radio]")) return;

    const isField = target.matches("input:not([type=checkbox], [type=radio]), textarea");
    const isTyping = timeStamp - lastTyped < QUIET_BEFORE_MS;
    const standsAlone = timeStamp - lastKey >= QUIET_BEFORE_MS && !event.repeat;
    lastKey = timeStamp;
    if (isField || isTyping || !MOVING.test(key)) lastTyped = timeStamp;
    if (isField) return;

    if (DECIDING.test(key)) {
      if (standsAlone) decide(key);
      else ignoreAsTyping(key);
    } else if (!MOVING.test(key)) {
      return;
    } else if (isTyping) {
      ignoreAsTyping(key);
    } else if (key in STEPS) {
      move(STEPS[key]);
    } else if (key === "n") {
      event.preventDefault();
      document.getElementById("note")?.focus();
    } else {
      show(key - 1);
    }
  });
}
