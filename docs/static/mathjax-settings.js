// The site's copy of MathJax has this one configuration, output and font.
window.MathJax = {
  config: ["TeX-AMS-MML_HTMLorMML-full.js"],
  tex2jax: { processClass: "math" },
  TeX: { noErrors: { disabled: true }, noUndefined: { disabled: true } },
  "HTML-CSS": {
    availableFonts: [],
    preferredFont: null,
    imageFont: null,
    scale: 90,
    webFont: "STIX-Web",
  },
  "fast-preview": { disabled: true },
  showMathMenu: false,
  messageStyle: "none",
};
