// The search page's results: the book's sections, ranked by BM25F, each with an excerpt.
// tools/site/search.py supplies SECTIONS. No library that pip installs works on a file: URL.
document.addEventListener("DOMContentLoaded", () => {
  if (typeof SECTIONS === "undefined") return;
  const MAX_QUERY_WORDS = 20, MAX_RESULTS = 30;
  const CONTEXT_LENGTH = 60, EXCERPT_LENGTH = 220; // in characters
  const FIELD_WEIGHTS = { terms: 4, name: 3, links: 2, page: 0.5, text: 1, code: 0.2 };
  const BM25_K1 = 2, BM25_B = 0.6;
  const WORD = /\d+([._]\d+)?|\p{L}+(\d+(?![._]?\d))?/gu; // "3.11" and "LC50" are words; "demo3_6" is two
  const QUESTION_WORDS = "how what why when which where do does did can should i me my you from use get";
  const STOP_WORDS = new Set([...stopwords, ...QUESTION_WORDS.split(" ")].filter((word) => word !== "no"));
  const stemmer = new Stemmer();
  const stem = (word) => stemmer.stemWord(word);

  /** Convert `word` to lower case, British spelling and the singular. */
  function normaliseWord(word) {
    const british = word.toLowerCase().replace(/(?<=\w{3}[iy])z(?=e|ing|ation)/, "s");
    const respelled = british.replace(/center(ed)?/, (_, past) => (past ? "centred" : "centre"));
    return respelled
      .replace("_", ".")
      .replace(/(?<=\w{2}[^aeiou])ies$/, "y")
      .replace(/(?<=\w{2}[^siu])s$/, "");
  }

  function tokenise(text) {
    const matches = text.replace(/(?<=\d|['’])s\b/g, "").match(WORD) ?? [];
    return matches.filter((word) => !STOP_WORDS.has(word.toLowerCase())).map(normaliseWord);
  }

  /** Return the index keys for `tokens`: the tokens, their stems, and bigrams of stems. */
  function getIndexKeys(tokens) {
    const longTokens = tokens.filter((word) => word.length > 1), stems = tokens.map(stem);
    const bigrams = stems.slice(1).map((second, i) => `${stems[i]} ${second}`);
    return [...longTokens, ...longTokens.map((word) => `~${stem(word)}`), ...bigrams];
  }

  /** Return the key for a whole term that a section teaches, ignoring its spacing. */
  const getTermKey = (tokens) => `=${tokens.join("")}`;

  function buildIndex() {
    const index = new Map(), vocabulary = new Map();
    const meanLength = SECTIONS.reduce((sum, { text }) => sum + text.length, 0) / SECTIONS.length;
    for (const section of SECTIONS) {
      for (const [field, fieldWeight] of Object.entries(FIELD_WEIGHTS)) {
        const isLong = field === "text" || field === "code";
        const lengthNorm = isLong ? 1 - BM25_B + (BM25_B * section[field].length) / meanLength : 1;
        for (const tokens of [section[field]].flat().map(tokenise)) {
          for (const word of tokens) vocabulary.set(word, (vocabulary.get(word) ?? 0) + fieldWeight);
          const keys = getIndexKeys(tokens);
          if (field === "terms") keys.push(getTermKey(tokens));
          for (const key of keys) {
            if (!index.has(key)) index.set(key, new Map());
            index.get(key).set(section, (index.get(key).get(section) ?? 0) + fieldWeight / lengthNorm);
          }
        }
      }
    }
    return { index, wordsByFrequency: [...vocabulary].sort(([, a], [, b]) => b - a).map(([word]) => word) };
  }

  const { index, wordsByFrequency } = buildIndex();

  /** Return whether `a` and `b` differ by one insertion, deletion, substitution or transposition. */
  function isOneEditApart(a, b) {
    let i = 0;
    while (i < a.length && a[i] === b[i]) i++;
    const suffixesMatch = (skipA, skipB) => a.slice(i + skipA) === b.slice(i + skipB);
    const isSwap = a[i] === b[i + 1] && a[i + 1] === b[i] && suffixesMatch(2, 2);
    return suffixesMatch(1, 0) || suffixesMatch(0, 1) || suffixesMatch(1, 1) || isSwap;
  }

  /** Replace an unindexed `word` with its completion, or else with a word one edit away. */
  function correctSpelling(word) {
    const isKnown = index.has(word) || index.has(getTermKey([word]));
    if (isKnown || word.length < 3 || /\d/.test(word)) return word;
    const completion = wordsByFrequency.find((known) => known.startsWith(word));
    if (completion || index.has(`~${stem(word)}`) || word.length < 4) return completion ?? word;
    return wordsByFrequency.find((known) => isOneEditApart(word, known)) ?? word;
  }

  /** Join the first two adjacent tokens that are indexed as one, such as "LC 50". */
  function joinCompound(tokens) {
    const position = tokens.findIndex((word, i) => i + 1 < tokens.length && index.has(word + tokens[i + 1]));
    if (position < 0) return tokens;
    const compound = tokens[position] + tokens[position + 1];
    return [...tokens.slice(0, position), compound, ...tokens.slice(position + 2)];
  }

  function rankSections(tokens) {
    const phrases = tokens.flatMap((_, i) => tokens.slice(i).map((_, n) => tokens.slice(i, i + n + 1)));
    const scores = new Map();
    for (const key of new Set([...getIndexKeys(tokens), ...phrases.map(getTermKey)])) {
      const postings = index.get(key) ?? new Map();
      const idf = Math.log(1 + (SECTIONS.length - postings.size + 0.5) / (postings.size + 0.5));
      for (const [section, frequency] of postings) {
        const score = (section.weight * idf * frequency) / (BM25_K1 + frequency);
        scores.set(section, (scores.get(section) ?? 0) + score);
      }
    }
    // Matching every token ranks above matching one token many times.
    const getMatchedTokens = (section) => tokens.filter((word) => index.get(`~${stem(word)}`)?.has(section));
    const totals = [...scores].map(([section, score]) => [
      section,
      score * (1 + getMatchedTokens(section).length),
    ]);
    return totals.sort(([, a], [, b]) => b - a).map(([section]) => section);
  }

  /** Return the API entries named `query`, functions first, or none if it is a taught term. */
  function findApiEntries(query) {
    const name = query.trim().replace(/\(\)$/, "").toLowerCase().replace(/(?<=[iy])z(?=e)/, "s");
    const isCode = /[._]/.test(name);
    if (!isCode && index.has(getTermKey(tokenise(name)))) return [];
    const matchesName = ({ kind, name: entryName }) =>
      `.${entryName.toLowerCase()}`.endsWith(`.${name}`) && kind && (isCode || kind !== "member");
    return SECTIONS.filter(matchesName).sort((a, b) => (b.kind === "function") - (a.kind === "function"));
  }

  /** Return the part of `text` that contains the most distinct `tokens`. */
  function makeExcerpt(text, tokens) {
    const stems = tokens.map(stem);
    const hits = [...text.matchAll(WORD)].filter(([word]) => stems.includes(stem(normaliseWord(word))));
    const getNearbyHits = ({ index: start }) =>
      hits.filter(({ index: offset }) => offset >= start && offset < start + CONTEXT_LENGTH);
    const countDistinctStems = (hit) =>
      new Set(getNearbyHits(hit).map(([word]) => stem(normaliseWord(word)))).size;
    const pickBetterHit = (best, hit) =>
      countDistinctStems(hit) > countDistinctStems(best) ? hit : best;
    const bestOffset = hits.reduce(pickBetterHit, hits[0])?.index ?? 0;
    const trimsStart = text.length > EXCERPT_LENGTH && bestOffset > CONTEXT_LENGTH;
    const start = trimsStart ? text.lastIndexOf(" ", bestOffset - CONTEXT_LENGTH) + 1 : 0;
    const end = `${text} `.indexOf(" ", Math.min(start + EXCERPT_LENGTH, text.length));
    return `${start ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
  }

  const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

  Search.query = (query) => {
    const queryTokens = joinCompound(tokenise(query).slice(0, MAX_QUERY_WORDS));
    const tokens = queryTokens.map(correctSpelling);
    const matches = [...new Set([...findApiEntries(query), ...rankSections(tokens)])];
    for (const { url, title, text } of matches.slice(0, MAX_RESULTS)) {
      const link = createElement("a", { href: url, textContent: title });
      const context = createElement("p", { className: "context", textContent: makeExcerpt(text, tokens) });
      Search.output.appendChild(createElement("li")).append(link, context);
    }
    Search.stopPulse();
    Search.title.textContent = "Search Results";
    Search.status.setAttribute("role", "status");
    const corrections = tokens.flatMap((word, i) =>
      word === queryTokens[i] ? [] : `"${queryTokens[i]}" was read as "${word}". `,
    );
    const glossary = createElement("a", { href: "chapters/glossary.html", textContent: "glossary" });
    const emptyMessage = ["Nothing was found. The ", glossary, " lists the book's terms and their synonyms."];
    const summary = matches.length ? [...corrections, "The best come first."] : emptyMessage;
    Search.status.replaceChildren(...summary);
  };
});
