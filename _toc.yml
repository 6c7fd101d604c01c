format: jb-book
root: chapters/index.md
parts:
  - chapters:
      - file: chapters/setup.md
  - caption: "Part I. Dose and response"
    chapters:
      - file: chapters/01_bioassay.ipynb
        sections:
          - file: exercises/01_bioassay.ipynb
          - file: solutions/01_bioassay.ipynb
      - file: chapters/02_informative_prior.ipynb
        sections:
          - file: exercises/02_informative_prior.ipynb
          - file: solutions/02_informative_prior.ipynb
      - file: chapters/03_trusting_the_grid.ipynb
        sections:
          - file: exercises/03_trusting_the_grid.ipynb
          - file: solutions/03_trusting_the_grid.ipynb
      - file: chapters/04_your_own_table.ipynb
        sections:
          - file: exercises/04_your_own_table.ipynb
          - file: solutions/04_your_own_table.ipynb
  - caption: "Part II. Evidence for no effect"
    chapters:
      - file: chapters/05_negative_evidence.ipynb
        sections:
          - file: exercises/05_negative_evidence.ipynb
          - file: solutions/05_negative_evidence.ipynb
      - file: chapters/06_exact_answers.ipynb
        sections:
          - file: exercises/06_exact_answers.ipynb
          - file: solutions/06_exact_answers.ipynb
      - file: chapters/07_misleading_evidence.ipynb
        sections:
          - file: exercises/07_misleading_evidence.ipynb
          - file: solutions/07_misleading_evidence.ipynb
      - file: chapters/08_real_trials.ipynb
        sections:
          - file: exercises/08_real_trials.ipynb
          - file: solutions/08_real_trials.ipynb
      - file: chapters/09_small_enough.ipynb
        sections:
          - file: exercises/09_small_enough.ipynb
          - file: solutions/09_small_enough.ipynb
      - file: chapters/10_many_trials.ipynb
        sections:
          - file: exercises/10_many_trials.ipynb
          - file: solutions/10_many_trials.ipynb
  - caption: Reference
    chapters:
      - file: chapters/glossary.md
      - file: chapters/instructors.md
      - file: chapters/authoring.md
      - file: chapters/tables.md
      - file: chapters/defaults.md
      - file: chapters/library.md
      - file: chapters/benchmark.md
      - file: chapters/departures.md
      - file: chapters/bibliography.md
