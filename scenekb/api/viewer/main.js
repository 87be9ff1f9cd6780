// The page: one state (state.js), what follows from it (model/), and two views of that (panels/ and scene/).
import { App } from "./panels/app.js";
import { keepSignedIn } from "./session.js";
import { html, render } from "./vendor/preact.js";

render(html`<${App} />`, document.getElementById("panels"));
await keepSignedIn();
// Last, since it is the slowest to start, and by now the service has the map to read meanwhile.
const { drawScene } = await import("./scene/draw.js");
drawScene(document.getElementById("stage"));
