// What belongs to the browser's tab rather than to a page.

// Streamlit adds a step to the history for a new page, and another for its query. Back would then
// stop at an address that the viewer never saw, so each action gets at most one step.
function oneStepAnAction() {
  const push = history.pushState;
  let stepped = true;
  for (const name of ["pointerup", "click", "keydown"])
    addEventListener(name, () => (stepped = false), { capture: true });
  addEventListener("popstate", () => (stepped = true));
  history.pushState = (...step) => {
    (stepped ? history.replaceState : push).apply(history, step);
    stepped = true;
  };
}

export default function ({ data: { visit }, setTriggerValue }) {
  if (!window.tabStarted) {
    window.tabStarted = true;
    oneStepAnAction();
    const beforeReload = sessionStorage.getItem("visit");
    if (beforeReload) setTriggerValue("event", beforeReload);
  }
  if (visit) sessionStorage.setItem("visit", visit);
}
