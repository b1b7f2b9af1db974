// The page reads without this script, which only moves marks to places that the library has worked out.
// The workbench shares it.

function wireSlider(block) {
  const frames = JSON.parse(block.dataset.frames);
  const input = block.querySelector("input");
  const plots = [...block.querySelectorAll(".dots")];
  const reset = block.querySelector("button");
  reset.addEventListener("click", () => {
    input.value = input.defaultValue;
    input.focus();
    redraw();
  });
  input.addEventListener("input", redraw);

  function redraw() {
    reset.disabled = input.value === input.defaultValue;
    const frame = frames[input.valueAsNumber];
    plots.forEach((plot, across) => {
      frame.dots.forEach((place, index) => {
        plot.children[index].setAttribute("cx", place[across]);
        plot.children[index].setAttribute("cy", place[2]);
      });
    });
    block.querySelector(".smooth")?.setAttribute("d", frame.smoother);
    block.querySelector("output").textContent = frame.reading;
    input.setAttribute("aria-valuetext", frame.reading);
  }
}

const numbers = (text) => text.split(" ").map(Number);
const meet = (a, b) => a.x < b.x + b.width + 2 && b.x < a.x + a.width + 2 && a.y < b.y + b.height - 2 && b.y < a.y + a.height - 2;

// An axis that is seen end on has no room for all its ticks. The axes' names come first.
function thinTicks(walls) {
  const texts = [...walls.querySelectorAll("text:not(.tick)"), ...walls.querySelectorAll("text.tick")];
  texts.forEach((text) => text.removeAttribute("display"));
  // A long name would turn out of the frame, so it is pushed back in.
  const { width } = walls.ownerSVGElement.viewBox.baseVal;
  for (const name of walls.querySelectorAll("text:not(.tick)")) {
    const box = name.getBBox();
    name.setAttribute("x", Number(name.getAttribute("x")) + Math.max(0, -box.x) - Math.max(0, box.x + box.width - width));
  }
  const taken = [];
  for (const [text, box] of texts.map((own) => [own, own.getBBox()])) {
    if (box.width > 0 && taken.some((other) => meet(box, other))) text.setAttribute("display", "none");
    else taken.push(box);
  }
}

function wireSurface(svg) {
  const solid = svg.querySelector(".solid");
  const [middleX, middleY, across, up] = numbers(solid.dataset.camera);
  let [turn, tilt] = numbers(solid.dataset.view);
  const marks = [...svg.querySelectorAll("[data-at]")].map((node) => ({ node, at: numbers(node.dataset.at) }));

  function move(byTurn, byTilt) {
    turn += byTurn;
    tilt = Math.min(0.62, Math.max(0.05, tilt + byTilt));
    const [sin, cos, rise, run] = [Math.sin(turn), Math.cos(turn), Math.sin(tilt), Math.cos(tilt)];
    for (const mark of marks) {
      const seen = [];
      mark.distance = 0;
      for (let first = 0; first < mark.at.length; first += 3) {
        const [x, y, z] = mark.at.slice(first, first + 3);
        const away = x * sin + y * cos;
        seen.push([middleX + across * (x * cos - y * sin), middleY - across * away * rise - up * z * run]);
        mark.distance += (3 * (away * run - z * rise)) / mark.at.length;
      }
      const names = { circle: ["cx", "cy"], text: ["x", "y"] }[mark.node.tagName];
      if (names) names.forEach((name, axis) => mark.node.setAttribute(name, seen[0][axis]));
      else mark.node.setAttribute("points", seen.join(" "));
    }
    const inner = marks.filter((mark) => mark.node.parentNode === solid);
    solid.append(...inner.sort((a, b) => b.distance - a.distance).map((mark) => mark.node));
    const signs = `${sin < 0 ? -1 : 1} ${cos < 0 ? -1 : 1}`;
    for (const walls of svg.querySelectorAll("[data-signs]")) {
      walls.setAttribute("display", walls.dataset.signs === signs ? "inline" : "none");
      if (walls.dataset.signs === signs) thinTicks(walls);
    }
  }

  let last = null;
  svg.tabIndex = 0;
  svg.querySelectorAll("[data-signs][display=inline]").forEach(thinTicks);
  svg.addEventListener("pointerdown", (event) => {
    last = event;
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("lostpointercapture", () => (last = null));
  svg.addEventListener("pointermove", (event) => {
    if (!last) return;
    move((event.clientX - last.clientX) / 120, (event.clientY - last.clientY) / 240);
    last = event;
  });
  svg.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.05], ArrowDown: [0, 0.05] }[event.key];
    if (!step) return;
    event.preventDefault();
    move(...step);
  });
}

/** `html` with its marks as `marksOf` leaves them, which a browser lays out in half the time. */
export function withRowNumbers(html) {
  return html.replaceAll(/><title>Row ([\d,]+)<\/title>/g, (_, row) => ` data-row="${row.replaceAll(",", "")}">`);
}

/** The marks of a plot's rows, each with its number as `data-row`. */
export function marksOf(plot) {
  // A title's own tooltip is slow to come, and never comes to a finger.
  for (const title of plot.querySelectorAll(":is(circle, polygon) > title")) {
    title.parentNode.dataset.row = title.textContent.replaceAll(/\D/g, "");
    title.remove();
  }
  return [...plot.querySelectorAll("[data-row]")];
}

function middleOf(mark) {
  const box = mark.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

function nearestMark(event) {
  const plot = event.target.closest("svg.plot");
  // A fingertip covers about 48 pixels.
  let [nearest, reach] = [null, event.pointerType === "mouse" ? 12 : 24];
  for (const mark of plot ? marksOf(plot) : []) {
    const [x, y] = middleOf(mark);
    const distance = Math.hypot(x - event.clientX, y - event.clientY);
    if (distance <= reach) [nearest, reach] = [mark, distance];
  }
  return nearest;
}

/** Names the row of `mark` beside it, or no row. */
export function nameRow(mark) {
  const tip = document.getElementById("tip");
  document.querySelector("[data-row].near")?.classList.remove("near");
  tip.textContent = mark ? `Row ${Number(mark.dataset.row).toLocaleString("en")}` : "";
  if (!mark) return;
  const [x, y] = middleOf(mark);
  mark.classList.add("near");
  tip.style.left = `${scrollX + Math.max(0, Math.min(x + 10, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${scrollY + y - 36}px`;
}

/** Lets a pointer name the nearest row in any plot. `pick` is told the number of a row that is tapped. */
export function wirePage(pick) {
  document.documentElement.classList.add("live");
  document.body.append(Object.assign(document.createElement("div"), { id: "tip", role: "status" }));
  let pressed = null;
  document.addEventListener("pointermove", (event) => nameRow(event.buttons ? null : nearestMark(event)));
  document.addEventListener("pointerdown", (event) => (pressed = event));
  document.addEventListener("pointerup", (event) => {
    const isTap = pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < 8;
    const mark = isTap ? nearestMark(event) : null;
    nameRow(mark);
    if (mark) pick?.(Number(mark.dataset.row));
  });
}

/** Brings the sliders and surfaces within `root` to life. */
export function wirePlots(root) {
  root.querySelectorAll("[data-frames]").forEach(wireSlider);
  root.querySelectorAll("svg.surface").forEach(wireSurface);
}
