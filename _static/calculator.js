// The calculator of chapter 8: its form, text and plot. single-trial.js computes the results.
document.addEventListener("DOMContentLoaded", () => {
  const container = document.getElementById("calculator");
  if (!container) return;

  const MAX_PATIENTS = 1e9, MAX_RATIO = 1000, MIN_ABS_LOG_RATIO = 0.001;
  // Only the counts have initial values, so that every judgement comes from the reader.
  const FIELDS = {
    events_treated: { label: "Events among the treated", initialValue: "301" },
    n_treated: { label: "Patients treated", initialValue: "2743" },
    events_control: { label: "Events among the controls", initialValue: "303" },
    n_control: { label: "Control patients", initialValue: "2708" },
    event: { label: "Is the event bad or good?" },
    change: { label: "Smallest change in its odds worth having (%)" },
    expected: { label: "Odds ratio expected, for a Bayes factor" },
  };
  const EVENT_OPTIONS = { "": "Not said", bad: "Bad (death)", good: "Good (cure)" };
  const EXAMPLE_NOTE = "These counts are Solidarity's interim ones for remdesivir. The event is death.";

  class InputError extends Error {
    constructor(name, problem) {
      super(`${FIELDS[name].label.replace("?", "")}: ${problem}`);
      this.field = name;
    }
  }

  function parseCount(name, text, minimum, maximum) {
    const isInteger = /^(\d+|[1-9]\d{0,2}([,\s]\d{3})+)$/.test(text);
    const count = Number(text.replace(/\D/g, ""));
    if (isInteger && count >= minimum && count <= maximum) return count;
    if (/^[1-9]\d{0,2}([.'’]\d{3})+$/.test(text)) {
      const formatted = count.toLocaleString("en");
      throw new InputError(name, `for ${formatted}, use a comma as the separator, or none.`);
    }
    throw new InputError(name, `give a whole number from ${minimum} to ${maximum.toLocaleString("en")}.`);
  }

  function parseRatio(name, text) {
    const ratio = Number(text.replace(",", ".")), absLogRatio = Math.abs(Math.log(ratio));
    if (absLogRatio >= MIN_ABS_LOG_RATIO && absLogRatio <= Math.log(MAX_RATIO)) return ratio;
    const range = `from ${1 / MAX_RATIO} to ${MAX_RATIO}`;
    throw new InputError(name, `give a ratio other than 1, such as 0.8, ${range}.`);
  }

  /** Convert a percentage change in odds to the smallest odds ratio of interest. */
  function parseChange(text, event) {
    if (!event) throw new InputError("event", "choose one, so that the change has a direction.");
    const change = Number(text.replace(",", ".").replace(/\s*%$/, ""));
    const [sign, maximum] = event === "bad" ? [-1, 99.9] : [1, 900];
    if (change >= 0.1 && change <= maximum) return 1 + (sign * change) / 100;
    throw new InputError("change", `give a percentage from 0.1 to ${maximum}, such as 10.`);
  }

  function parseForm(form) {
    const getValue = (name) => form.elements[name].value.trim();
    const trial = { event: getValue("event") };
    for (const arm of ["treated", "control"]) {
      const [n, events] = [`n_${arm}`, `events_${arm}`];
      trial[n] = parseCount(n, getValue(n), 1, MAX_PATIENTS);
      trial[events] = parseCount(events, getValue(events), 0, trial[n]);
    }
    if (getValue("change")) trial.worthwhile = parseChange(getValue("change"), trial.event);
    if (!getValue("expected")) return trial;
    return { ...trial, effect_sd: Math.abs(Math.log(parseRatio("expected", getValue("expected")))) };
  }

  const roundRatio = (ratio) => Number(ratio.toPrecision(4));
  const formatRate = (proportion) => `${proportion ? (100 * proportion).toPrecision(3) : 0}%`;

  function formatProbability(probability) {
    if (probability < 0.001) return "under 0.1%";
    return probability > 0.999 ? "over 99.9%" : `${(100 * probability).toFixed(1)}%`;
  }

  function formatBayesFactor(logBf, hypothesis) {
    const absLogBf = Math.abs(logBf), digits = absLogBf < Math.log(100) ? 1 : 0;
    const style = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    let ratio = Math.exp(absLogBf).toLocaleString("en", style);
    const screenReaderText = `<span class="visually-hidden"> to the power </span>`;
    if (absLogBf > Math.log(1e6)) {
      ratio = `10${screenReaderText}<sup>${Math.round(absLogBf / Math.LN10)}</sup>`;
    }
    return `${ratio} to 1 for ${logBf > 0 ? hypothesis : "no effect"}`;
  }

  /** Format [low, estimate, high], with enough digits to tell each bound from `thresholds`. */
  function formatInterval(ratios, kind, thresholds = []) {
    let digits = Math.max(3, 1 - Math.floor(Math.log10(1 - ratios[0] / ratios[2])));
    const roundsEqualTo = (threshold) => (bound) =>
      bound.toPrecision(digits) === threshold.toPrecision(digits);
    const bounds = [ratios[0], ratios[2]];
    while (digits < 12 && thresholds.some((threshold) => bounds.some(roundsEqualTo(threshold)))) digits++;
    const style = { minimumSignificantDigits: digits, maximumSignificantDigits: digits };
    const [low, estimate, high] = ratios.map((r) => (r ? r.toLocaleString("en", style) : "0"));
    return `${estimate} (95% ${kind} interval ${low} to ${high})`;
  }

  /** Format an odds ratio as a change, such as "13% higher". */
  function formatChange(ratio) {
    const nines = Math.max(1, -Math.floor(Math.log10(ratio))); // so that it is never 100% lower
    const digits = { maximumSignificantDigits: 1 + nines };
    if (ratio >= 2) return `${ratio.toLocaleString("en", digits)} times as high`;
    const percentage = (100 * Math.abs(ratio - 1)).toLocaleString("en", digits);
    return `${percentage}% ${ratio < 1 ? "lower" : "higher"}`;
  }

  /** Return HTML for the reader's `event` and `worthwhile`, and the resulting probabilities. */
  function renderJudgement({ event, worthwhile, events_control, n_control }, result) {
    if (!event) return `<p>To judge whether that matters, answer the two questions above.</p>`;
    const formatBenefitProbability = (probabilityBelow) =>
      formatProbability(event === "good" ? 1 - probabilityBelow : probabilityBelow);
    const benefit = `<li>Chance of any benefit (${event === "good" ? "more" : "fewer"} events):
      ${formatBenefitProbability(result.prob_fewer)}</li>`;
    if (!worthwhile) {
      return `<p>You said that the event is ${event}. To judge the size too, give the smallest
        change worth having.</p><ul>${benefit}</ul>`;
    }
    const rate = events_control / n_control;
    const treatedRate = (rate * worthwhile) / (1 - rate + rate * worthwhile);
    return `<p>You said that the event is ${event}, and that the smallest change worth having is a
      ${event === "good" ? "rise" : "fall"} of ${roundRatio(100 * Math.abs(worthwhile - 1))}% in its
      odds. That is an odds ratio of ${roundRatio(worthwhile)}, and would take the controls' rate from
      ${formatRate(rate)} to ${formatRate(treatedRate)}.</p><ul>${benefit}
      <li>Chance of a benefit that large:
      ${formatBenefitProbability(result.prob_below_worthwhile)}</li></ul>`;
  }

  /** Return an SVG of the posterior density, spanning its interval and the ROPE. */
  function renderPlot({ worthwhile = 1 }, { odds_ratio, density }) {
    const [low, , high] = odds_ratio.map(Math.log), margin = Math.abs(Math.log(worthwhile));
    const minimum = Math.min(low, -margin), maximum = Math.max(high, margin);
    const xMin = minimum - 0.3 * (maximum - minimum), xMax = maximum + 0.3 * (maximum - minimum);
    const maxDensity = Math.max(...density.map(([, height]) => height));
    const x = (psi) => 10 + (320 * (psi - xMin)) / (xMax - xMin);
    const y = (d) => 150 - (120 * d) / maxDensity;
    const getPoints = (first, last) =>
      density.filter(([psi]) => first < psi && psi < last).map(([psi, d]) => `${x(psi)},${y(d)}`);

    const step = (xMax - xMin) / 4.5, digits = Math.max(2, 1 - Math.floor(Math.log10(step)));
    const ticks = [-4, -3, -2, -1, 0, 1, 2, 3, 4]
      .map((k) => Number(Math.exp(k * step).toPrecision(digits)))
      .map((ratio) => ({ ratio, position: x(Math.log(ratio)) }))
      .filter(({ ratio, position }) => ratio === 1 || (position > 25 && position < 315))
      .map(({ ratio, position }) => {
        const label = ratio < 1e-3 || ratio > 1e5 ? ratio.toExponential(1) : ratio;
        return `<path d="M${position},150v5"/><text x="${position}" y="169">${label}</text>`;
      });
    const band = `<rect x="${x(-margin)}" y="26" width="${x(margin) - x(-margin)}" height="124"/>
      <rect x="190" y="3" width="16" height="14"/><text x="270" y="14">too small to matter</text>`;
    return `<svg viewBox="0 0 340 192" role="img" aria-label="The posterior of the odds ratio, with
      its 95% interval shaded, against a line at 1.">${margin ? band : ""}
      <polygon points="${x(low)},150 ${getPoints(low, high).join(" ")} ${x(high)},150"/>
      <path d="M10,150H330M${x(0)},150V26"/>${ticks.join("")}
      <polyline points="${getPoints(xMin, xMax).join(" ")}"/>
      <polyline points="10,10 30,10"/><text x="105" y="14">posterior, 95% shaded</text>
      <text x="170" y="188">odds ratio (under 1: fewer events with treatment)</text></svg>`;
  }

  function renderBayesFactors({ effect_sd }, [any, fewer, more]) {
    const [lower, upper] = [-1, 1].map((sign) => Number(Math.exp(sign * effect_sd).toPrecision(3)));
    return `<p>If two thirds of effects were expected between ${lower} and ${upper}, the Bayes
      factors are:</p><ul><li>Any effect: ${formatBayesFactor(any, "an effect")}</li>
      <li>Fewer events: ${formatBayesFactor(fewer, "fewer events")}</li>
      <li>More events: ${formatBayesFactor(more, "more events")}</li></ul>`;
  }

  // This HTML interpolates only computed numbers, never raw input.
  function renderResult(trial, result) {
    const { worthwhile = 1 } = trial, { odds_ratio, observed } = result;
    const formatArmRate = (arm) => formatRate(trial[`events_${arm}`] / trial[`n_${arm}`]);
    const posterior = formatInterval(odds_ratio, "posterior", [1, worthwhile, 1 / worthwhile]);
    const confidenceInterval = Number.isNaN(observed[1])
      ? "none, as all had the same outcome"
      : formatInterval(observed, "confidence", [1]);
    const notes = result.notes.map((note) => `<p class="conflict">${note}</p>`).join("");
    return `<p>${formatArmRate("treated")} of the treated had the event, and
      ${formatArmRate("control")} of the controls.
      With treatment, its odds are from ${formatChange(odds_ratio[0])} to
      ${formatChange(odds_ratio[2])}.</p>
      ${notes}${renderJudgement(trial, result)}${renderPlot(trial, result)}
      <ul><li>Odds ratio: ${posterior}</li><li>From the counts alone: ${confidenceInterval}</li></ul>
      ${trial.effect_sd ? renderBayesFactors(trial, result.log_bayes_factors) : ""}`;
  }

  const fields = Object.entries(FIELDS).map(([name, { label, initialValue = "" }]) => {
    const attributes = `name="${name}" aria-errormessage="calculator-verdict"`;
    const options = Object.entries(EVENT_OPTIONS).map(([key, text]) => new Option(text, key).outerHTML);
    const select = `<select ${attributes}>${options.join("")}</select>`;
    const input = `<input ${attributes} value="${initialValue}" maxlength="20" autocomplete="off"
      inputmode="${initialValue ? "numeric" : "decimal"}">`;
    return `<label>${label}${name === "event" ? select : input}</label>`;
  });
  container.innerHTML = `<p class="source-note"></p>
    <form>${fields.join("")}<button type="reset">Reset to the example</button></form>
    <p id="calculator-verdict" role="status" aria-live="polite"></p>
    <div class="details" aria-live="polite"></div>`;
  const [sourceNote, form, headline, details] = container.children;

  // The analysis can take a second, so it runs in a worker. A page on a file: URL cannot load a
  // worker from a file, but can create one from a blob.
  const workerSource = `${analyseTrial}\nonmessage = (event) => postMessage(analyseTrial(event.data));`;
  const workerUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
  let worker;

  function showResult(verdict, html) {
    headline.textContent = verdict;
    details.innerHTML = html;
    details.ariaBusy = false;
  }

  function updateResult() {
    worker?.terminate();
    const hasInitialValue = ([name, { initialValue }]) =>
      !initialValue || form.elements[name].value === initialValue;
    const isExample = Object.entries(FIELDS).every(hasInitialValue);
    sourceNote.textContent = isExample ? EXAMPLE_NOTE : "These counts are your own.";
    for (const input of form.elements) input.removeAttribute("aria-invalid");
    try {
      const trial = parseForm(form);
      headline.textContent = "Working…";
      details.ariaBusy = true;
      worker = new Worker(workerUrl);
      worker.onmessage = ({ data }) => {
        showResult(`Verdict: ${data.verdict.join("")}`, renderResult(trial, data));
      };
      worker.postMessage(trial);
    } catch (error) {
      showResult(error.message, "");
      form.elements[error.field].setAttribute("aria-invalid", "true");
    }
  }

  form.addEventListener("input", () => {
    updateResult();
    sessionStorage.setItem("calculator", new URLSearchParams(new FormData(form)));
  });
  form.addEventListener("reset", () => {
    sessionStorage.removeItem("calculator");
    setTimeout(updateResult); // the fields are reset only after this event
  });
  const saved = new URLSearchParams(sessionStorage.getItem("calculator") ?? "");
  for (const name of Object.keys(FIELDS).filter((name) => saved.has(name))) {
    form.elements[name].value = saved.get(name);
  }
  updateResult();
});
