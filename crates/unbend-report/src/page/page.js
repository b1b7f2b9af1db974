// The page reads without this script, which only moves marks to places that the library has worked out.
"use strict";

function wireSlider(block) {
  const frames = JSON.parse(block.dataset.frames);
  const input = block.querySelector("input");
  const plots = [...block.querySelectorAll(".dots")];
  input.addEventListener("input", () => {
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
  });
}

function wireSurface(svg) {
  const numbers = (text) => text.split(" ").map(Number);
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
    }
  }

  let last = null;
  svg.tabIndex = 0;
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

// A title's own tooltip is slow to come, and never comes to a finger.
function nameRow(event) {
  const [tip, mark] = [document.getElementById("tip"), event.target];
  const title = mark.matches("circle, polygon") && mark.querySelector("title");
  if (title) {
    mark.setAttribute("aria-label", title.textContent);
    title.remove();
  }
  tip.textContent = mark.matches("circle, polygon") ? mark.getAttribute("aria-label") : "";
  tip.style.left = `${Math.min(event.pageX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${event.pageY - 36}px`;
}

document.documentElement.classList.add("live");
document.querySelectorAll("[data-frames]").forEach(wireSlider);
document.querySelectorAll("svg.surface").forEach(wireSurface);
document.addEventListener("pointerover", nameRow);
