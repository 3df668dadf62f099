// A Plotly chart that is updated in place. Streamlit's own is made anew whenever its data
// changes, which would throw away the viewer's zoom at each refresh.

function loadPlotly() {
  window.plotlyLoading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), {
      src: "plotly.min.js",
      onload: () => resolve(window.Plotly),
      onerror: (error) => {
        delete window.plotlyLoading;
        reject(error);
      },
    });
    document.head.append(script);
  });
  return window.plotlyLoading;
}

// The server has put off the setting up of each kind of trace, so that a page pays for its own.
function registerTraces(Plotly, traces) {
  const known = (Plotly.registered ??= new Set(["scatter"]));
  while (Plotly.deferred?.length && traces.some(({ type }) => !known.has(type))) {
    const module = Plotly.deferred.shift()();
    Plotly.register(module);
    known.add(module.name);
  }
}

// Plotly clicks the point under the pointer, which it looks for at most every 50 ms, so a quick
// click would find none, or an earlier one. Ending the hover makes it look again at once.
function findClickedPoint(place) {
  const unhover = () => place._fullLayout && Plotly.Fx.unhover(place);
  addEventListener("pointerup", unhover, { capture: true, once: true });
}

function listen(place, events, report) {
  const handlers = {
    zoom: ["plotly_relayout", (change) => {
      if (change["xaxis.autorange"]) report("zoom", []);
      else if (Object.keys(change).some((key) => key.startsWith("xaxis.range")))
        report("zoom", place.layout.xaxis.range);
    }],
    select: ["plotly_selected", (selection) => {
      // Plotly announces a selection again whenever it redraws.
      const ends = selection?.range?.x;
      if (ends && String(ends) !== place.selected) report("select", ends);
      place.selected = String(ends);
    }],
    click: ["plotly_click", ({ points }) => {
      // Where a double click undoes a zoom, its first half must not count as a click.
      const send = () => points[0].customdata && report("click", points[0].customdata);
      clearTimeout(place.clicked);
      if (events.includes("zoom")) place.clicked = setTimeout(send, DOUBLE_CLICK_MS);
      else send();
    }],
  };
  for (const name of events) {
    place.removeAllListeners(handlers[name][0]);
    place.on(...handlers[name]);
  }
  place.onpointerdown = () => findClickedPoint(place);
  place.removeAllListeners("plotly_doubleclick");
  place.on("plotly_doubleclick", () => setTimeout(() => clearTimeout(place.clicked)));
}

export default function ({ data, parentElement, setTriggerValue }) {
  const place = parentElement.querySelector(".chart");
  const { color, fontFamily } = getComputedStyle(place);
  // The palette's blue is too dim on the dark theme, which is the one with light text.
  const dark = Number(color.match(/\d+/)[0]) > 128;
  const figure = JSON.parse(dark ? data.figure.replaceAll('"#0072B2"', '"#2F9BE0"') : data.figure);
  figure.layout.font = { color, family: fontFamily, ...figure.layout.font };
  figure.layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8c8c8c", activecolor: color, ...figure.layout.modebar };
  figure.layout.uirevision ??= "kept";
  place.style.height = `${figure.layout.height ?? 450}px`;
  loadPlotly().then((Plotly) => betweenGestures(place, async () => {
    if (!place.isConnected) return;
    registerTraces(Plotly, figure.data);
    await Plotly.react(place, { ...figure, config: { ...data.config, responsive: false } });
    listen(place, data.events, (name, value) => setTriggerValue("event", { [name]: value }));
    place.resizer ??= new ResizeObserver(() => {
      if (place.offsetWidth && place.offsetWidth !== place._fullLayout?.width) Plotly.Plots.resize(place);
    });
    place.resizer.observe(place);
    place.dataset.drawn = "true";
  }));
  return () => {
    place.resizer?.disconnect();
    window.Plotly?.purge(place);
  };
}
