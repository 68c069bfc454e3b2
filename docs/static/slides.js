// Sphinx nests each slide in the title's section. Lay them side by side, and page with the keys.
document.body.dataset.theme = "light";
const deck = document.querySelector(".deck");
deck.append(...deck.querySelectorAll(":scope > section > section"));

const STEPS = { ArrowRight: 1, PageDown: 1, " ": 1, ArrowLeft: -1, PageUp: -1 };
addEventListener("keydown", (event) => {
  // A slider keeps its arrow keys. A presenter's remote sends the page keys, which always turn.
  const onControl = event.target.matches("input, select") && !event.key.startsWith("Page");
  if (!STEPS[event.key] || onControl || event.altKey || event.metaKey) return;
  event.preventDefault();
  event.target.blur();
  const current = Math.round(scrollY / deck.firstElementChild.getBoundingClientRect().height);
  deck.children[current + STEPS[event.key]]?.scrollIntoView({ behavior: "instant" });
});
