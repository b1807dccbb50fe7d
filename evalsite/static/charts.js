// Draws each [data-chart] from its JSON. Imported on the first chart, and only then is Plotly fetched.

const loaded = new Promise((resolve, reject) => {
  const src = new URL("plotly/plotly.min.js", import.meta.url);
  document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror: reject }));
});
const drawn = new Set();

// Plotly parses colours itself, and knows neither var() nor light-dark().
function colour(value) {
  if (Array.isArray(value)) return value.map(colour);
  if (typeof value !== "string" || !value.startsWith("var(--")) return value;
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = value;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

function theme() {
  const [text, muted, line, edge, surface] = ["text", "muted", "line", "edge", "surface"].map((name) => colour(`var(--${name})`));
  const axis = { gridcolor: line, linecolor: line, zerolinecolor: edge, automargin: true, fixedrange: true, title: { standoff: 8 } };
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: muted },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: ["accent", "live", "warn", "good", "bad", "muted"].map((name) => colour(`var(--${name})`)),
    margin: { l: 8, r: 12, t: 8, b: 8 },
    hovermode: "closest",
    hoverlabel: { bgcolor: surface, bordercolor: edge, font: { color: text } },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    autotypenumbers: "strict",
    xaxis: axis,
    yaxis: axis,
  };
}

export async function draw(again) {
  await loaded;
  for (const chart of drawn) {
    if (chart.isConnected) continue;
    Plotly.purge(chart);
    drawn.delete(chart);
  }
  for (const chart of document.querySelectorAll("[data-chart]")) {
    if ((drawn.has(chart) && !again) || !chart.checkVisibility()) continue;
    drawn.add(chart);
    const figure = JSON.parse(chart.dataset.chart, (key, value) => (key.endsWith("color") ? colour(value) : value));
    const layout = { ...figure.layout, template: { layout: theme() } };
    await Plotly.react(chart, figure.data, layout, { displayModeBar: false, responsive: true });
  }
}
