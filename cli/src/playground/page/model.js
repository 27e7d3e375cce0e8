// How far the demo's model is, until it is ready.

import { allowDownload, showTrouble } from "./api.js";
import { button, find, make } from "./dom.js";

const OLLAMA = "usher demo --model-url http://127.0.0.1:11434/v1 --model-name NAME";

let drawn = "";

/** @param {Preparation | null} preparation */
export function drawModel(preparation) {
  // Drawing the same again would take the button from under whoever is pressing it.
  if (JSON.stringify(preparation) === drawn) return;
  drawn = JSON.stringify(preparation);
  find("preparation", HTMLElement).replaceChildren(...(preparation ? content(preparation) : []));
}

/** @param {Preparation} preparation */
function content(preparation) {
  if ("working" in preparation) {
    const bar = Object.assign(make("progress", ""), { ariaLabel: "Preparing the model" });
    return [make("p", "", bar, make("b", "", " The model is being prepared. "), preparation.working)];
  }
  if ("failed" in preparation) {
    return [
      make("b", "", "The model could not be prepared. Typed lines still work."),
      make("pre", "", preparation.failed),
    ];
  }
  return [
    make(
      "p",
      "",
      make("b", "", "Typed lines and buttons work now. "),
      "Sentences need a model, which takes these steps:",
    ),
    make("p", "", preparation.asking.map((step) => `${step}.`).join(" ")),
    make(
      "p",
      "",
      button("primary", () => allowDownload().catch(showTrouble), "Download and set up"),
      " Or use Ollama: ",
      make("code", "", OLLAMA),
    ),
  ];
}
