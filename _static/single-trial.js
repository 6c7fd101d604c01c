// The analysis of one trial's counts: the model of counts/single_trial.py, and the interval of
// counts/fisher.py. tests/site/test_calculator.py compares it with the library. The function has no
// free variables, so that the calculator can pass its source to a worker.
function analyseTrial({ events_treated, n_treated, events_control, n_control, ...options }) {
  const { worthwhile, effect_sd } = options;
  const MU_SD = 10, ESTIMATE_SD = 2;
  const LOG_DENSITY_RANGE = 30; // integrate to where the integrand is exp(-30) of its maximum
  const ITERATION_COUNT = 45; // for bisect and findMode
  const MU_CELL_COUNT = 24, PSI_CELL_COUNT = 300; // on each side of the mode
  const QUANTILE_LEVELS = [0.025, 0.5, 0.975];

  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const logExpit = (z) => Math.min(z, 0) - Math.log1p(Math.exp(-Math.abs(z)));
  const logNormal = (x, sd) => -0.5 * (x / sd) ** 2 - Math.log(sd * Math.sqrt(2 * Math.PI));
  const logBinomial = (events, n, z) => events * logExpit(z) + (n - events) * logExpit(-z);
  const logTotalMass = (cells) => logSumExp(cells.map((cell) => cell.logMass));

  function logSumExp(logs) {
    const maximum = logs.reduce((a, b) => Math.max(a, b));
    return maximum + Math.log(sum(logs.map((log) => Math.exp(log - maximum))));
  }

  /** Return the last point from `inside` towards `outside` at which `predicate` is true. */
  function bisect(predicate, inside, outside) {
    for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
      const middle = (inside + outside) / 2;
      if (predicate(middle)) inside = middle;
      else outside = middle;
    }
    return inside;
  }

  function findMode(logF, low, high) {
    for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
      const left = low + 0.45 * (high - low), right = high - 0.45 * (high - low);
      if (logF(left) < logF(right)) low = left;
      else high = right;
    }
    return (low + high) / 2;
  }

  /** Return quadrature cells in [low, high] for a unimodal `logF`, narrowest at the mode. */
  function makeCells(logF, low, high, cellCount) {
    const mode = findMode(logF, low, high), threshold = logF(mode) - LOG_DENSITY_RANGE;
    const [left, right] = [low, high].map((end) => bisect((x) => logF(x) > threshold, mode, end));
    const getCellEdge = (u) => mode + u * u * ((u < 0 ? left : right) - mode);
    return Array.from({ length: 2 * cellCount }, (_, index) => {
      const start = getCellEdge(index / cellCount - 1), end = getCellEdge((index + 1) / cellCount - 1);
      const x = (start + end) / 2, width = end - start;
      const nodes = [-1, 1].map((side) => x + (side * width) / Math.sqrt(12)); // Gauss's rule
      return { start, width, logMass: logSumExp(nodes.map(logF)) + Math.log(width / 2) };
    });
  }

  /** The log likelihood of the log odds ratio, marginalised over mu. */
  function logLikelihood(psi) {
    const logJoint = (mu) =>
      logBinomial(events_treated, n_treated, mu + psi / 2) +
      logBinomial(events_control, n_control, mu - psi / 2) +
      logNormal(mu, MU_SD);
    const halfWidth = 40 + 8 * MU_SD + Math.abs(psi) / 2;
    return logTotalMass(makeCells(logJoint, -halfWidth, halfWidth, MU_CELL_COUNT));
  }

  /** Return the cells of likelihood times Normal(0, sd) prior, for psi < 0 and for psi > 0. */
  function makeCellsBySign(sd) {
    const logJoint = (psi) => logLikelihood(psi) + logNormal(psi, sd), halfWidth = 60 + 10 * sd;
    return [
      makeCells(logJoint, -halfWidth, 0, PSI_CELL_COUNT),
      makeCells(logJoint, 0, halfWidth, PSI_CELL_COUNT),
    ];
  }

  function computeLogBayesFactors(sd) {
    const [fewer, more] = makeCellsBySign(sd).map((cells) => logTotalMass(cells) - logLikelihood(0));
    return [logSumExp([fewer, more]), fewer + Math.LN2, more + Math.LN2];
  }

  /** Return the odds ratio at which P(first cell >= a), given the margins, is 2.5%. */
  function computeFisherLowerBound(a, b, c, d) {
    if (a === 0 || d === 0) return 0;
    const halfWidth = Math.round(12 * (3 + Math.sqrt(Math.min(a, b, c, d))));
    const minShift = -Math.min(a, d, halfWidth); // patients moved into the first cell
    const logWeights = new Float64Array(Math.min(b, c, halfWidth) - minShift + 1);
    for (let i = 1, k = minShift + 1; i < logWeights.length; i++, k++) {
      logWeights[i] = logWeights[i - 1] + Math.log(((b - k + 1) * (c - k + 1)) / ((a + k) * (d + k)));
    }
    function tailProbability(psi) {
      const logs = logWeights.map((log, i) => log + psi * i);
      return Math.exp(logSumExp(logs.subarray(-minShift)) - logSumExp(logs));
    }
    return Math.exp(bisect((psi) => tailProbability(psi) < 0.025, -60, 60));
  }

  /** Return the verdict's name and its qualifier about size, as in verdicts.py. */
  function getVerdict(low, high) {
    const sign = high < 0 ? -1 : low > 0 ? 1 : 0;
    const name = sign ? `evidence of ${sign < 0 ? "fewer" : "more"} events` : "no clear direction";
    if (!worthwhile) return [name, ""];
    const margin = Math.abs(Math.log(worthwhile)), benefit = Math.sign(worthwhile - 1);
    const isSmall = -margin < low && high < margin, isLarge = high < -margin || low > margin;
    if (sign) {
      const effect = sign === benefit ? "a benefit" : "a harm";
      if (isSmall) return [name, `, ${effect} too small to matter`];
      if (isLarge) return [name, `, ${effect} large enough to matter`];
      if (sign === benefit) return [name, `, ${effect}, though perhaps too small to matter`];
      return [name, `, ${effect} whose size is not settled`];
    }
    if (isSmall) return ["evidence of no effect", " large enough to matter"];
    if (benefit > 0 ? high < margin : -margin < low) {
      return ["evidence of no worthwhile benefit", ", with the size of any harm not settled"];
    }
    return ["inconclusive", ", with direction and size not settled"];
  }

  /** Return a note if Fisher's confidence interval and the posterior disagree, as in counts/report.py. */
  function listNotes([low, median, high], [fisherLow, , fisherHigh]) {
    if (median < fisherLow || median > fisherHigh) {
      return [
        "The prior and the counts conflict: the prior has pulled the odds ratio outside its " +
          "confidence interval.",
      ];
    }
    const fisherExcludesOne = fisherHigh < 1 || fisherLow > 1;
    const posteriorExcludesOne = high < 1 || low > 1;
    if (posteriorExcludesOne && !fisherExcludesOne) {
      return [
        "Fisher's exact confidence interval includes 1, though the posterior interval does " +
          "not. The evidence for a direction depends on the method, so treat it as borderline.",
      ];
    }
    if (fisherExcludesOne && !posteriorExcludesOne) {
      return [
        "Fisher's exact confidence interval excludes 1, though the posterior interval does " +
          "not. The counts alone show a direction, which the prior has put in doubt.",
      ];
    }
    return [];
  }

  const cells = makeCellsBySign(ESTIMATE_SD).flat().filter((cell) => cell.width > 0);
  const total = logTotalMass(cells), mass = (cell) => Math.exp(cell.logMass - total);
  const fractionBelow = (psi, cell) => Math.max(0, Math.min(1, (psi - cell.start) / cell.width));
  const cdf = (psi) => sum(cells.map((cell) => mass(cell) * fractionBelow(psi, cell)));
  const quantiles = QUANTILE_LEVELS.map((level) => bisect((psi) => cdf(psi) < level, -80, 80));

  const [a, b] = [events_treated, n_treated - events_treated];
  const [c, d] = [events_control, n_control - events_control];
  const odds_ratio = quantiles.map(Math.exp);
  const observed = [
    computeFisherLowerBound(a, b, c, d),
    (a * d) / (b * c),
    1 / computeFisherLowerBound(c, d, a, b),
  ];
  return {
    verdict: getVerdict(quantiles[0], quantiles[2]),
    odds_ratio,
    prob_fewer: cdf(0),
    prob_below_worthwhile: worthwhile && cdf(Math.log(worthwhile)),
    observed,
    notes: listNotes(odds_ratio, observed),
    log_bayes_factors: effect_sd && computeLogBayesFactors(effect_sd),
    density: cells.map((cell) => [cell.start + cell.width / 2, mass(cell) / cell.width]),
  };
}
