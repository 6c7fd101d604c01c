"""`python run.py grade` and `totals`: from a course platform's zip to its gradebook.

`grade.py` is the entry point, and runs these stages:

1. `submissions` collects the files (`archives`), classifies each (`notebook_files`) and identifies
   its student (`students`, `platforms`).
2. `autograde` grades each notebook against its exercise (`assignments`, `written_answers`).
   `launcher` starts a `worker` process for it, which runs the student's code (`statements`,
   `installers`, `missing_modules`).
3. `gradebook` adds a row to the marks file (`spreadsheet`), and `feedback` writes a page
   (`rendering`, `markup`). Both use `fingerprints` to skip what they have already recorded.

`totals/` is a separate command, which reads the marks file.
"""
