"""A student's copies in work/: save, update, reopen."""

import inspect
import json
import re
import shutil
import subprocess
from functools import cache

import pytest

import run
from evidencelab import bioassay, counts
from tests.helpers.sweeps import sweep
from tools import manifest, paths
from tools.lab import myst, pages, workspace
from tools.notebooks import exercises, ipynb

EXERCISE, EXERCISE_COPY = "exercises/06_exact_answers.ipynb", "06_exercise_exact_answers.ipynb"
CHAPTER, CHAPTER_COPY = "chapters/08_real_trials.ipynb", "08_chapter_real_trials.ipynb"
PLACEHOLDER, ANSWER = "return ...  # Replace this with your code.", "return 'my own work'"


def replace_in_file(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def notebook_contains(path, text):
    return any(text in cell.source for cell in ipynb.read(path).cells)


def parse_copied_names(notices):
    return re.findall("here, as `(.*?)`", notices)


def run_git(directory, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(
        ["git", *identity, *arguments], cwd=directory, capture_output=True, text=True
    )


def apply_new_release(book, old="About 35", new="About 36"):
    """Change a chapter and an exercise, whose fingerprint is renewed as in a release."""
    replace_in_file(book / EXERCISE, old, new)
    ipynb.write(exercises.add_fingerprint(ipynb.read(book / EXERCISE)), book / EXERCISE)
    replace_in_file(book / CHAPTER, "In 1984", "Back in 1984")


@pytest.fixture(scope="module", autouse=True)
def cache_reference():
    """Render each text's reference once, since every update would start a subprocess for it."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(pages, "render_reference", cache(pages.render_reference))
        yield


@pytest.fixture
def update_workspace(checkout, monkeypatch):
    """Return a function that updates the checkout's copies, and returns the notices."""
    monkeypatch.setattr(workspace, "WORK_DIRECTORY", checkout / "work")
    for module in (workspace, manifest):
        monkeypatch.setattr(module, "ROOT", checkout)
    return lambda: "\n".join(workspace.Workspace().update())


@pytest.fixture
def upstream(checkout, tmp_path):
    """Make the checkout a git clone, and return the path of its origin."""
    (checkout / ".gitignore").write_text("work/\n__pycache__/\n")
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "First"]):
        run_git(checkout, *command)
    origin = shutil.move(checkout, tmp_path / "upstream")
    run_git(tmp_path, "clone", origin, checkout)
    return origin


@pytest.fixture
def unpack(checkout, tmp_path):
    """Make the checkout an unpacked zip. Return a function that unpacks the zip again."""
    page_names = list(paths.list_pages(paths.load_yaml("_toc.yml")))
    manifest.write_manifest(checkout, page_names)
    archive_directory = shutil.copytree(checkout, tmp_path / "zip")

    def unpack_again(new_release=False, overwrite=True):
        if new_release:
            apply_new_release(archive_directory)
            manifest.write_manifest(archive_directory, page_names)
        if not overwrite:
            shutil.rmtree(checkout / "chapters")
        shutil.copytree(archive_directory, checkout, dirs_exist_ok=True)

    return unpack_again


def test_links_resolve_within_workspace(checkout, update_workspace):
    assert update_workspace().strip() == ""
    for path in [*checkout.glob("work/*.ipynb"), *checkout.glob("work/reference/*.md")]:
        text = path.read_text()
        for link in re.findall(r'(?:\]\(|href=")([\w./-]+\.\w+)["#)]', text):
            assert (path.parent / link).is_file(), (path.name, link)
        assert not re.search(r"```\{|\{download\}", text)
    reference = (checkout / "work/reference/library.md").read_text()
    assert not re.search(r"(?m)^#+ .*\n\s*^## |^\.\. ", reference)
    for entry in (bioassay.fit, bioassay.Fit.lethal_dose, counts.pool):
        assert inspect.getdoc(entry) in reference
    assert ">>> bioassay.dose_ratio(" in reference


@pytest.mark.parametrize("page", sorted(paths.ROOT.glob("chapters/*.md")), ids=lambda p: p.stem)
def test_myst_syntax_is_converted(page):
    name, text = f"chapters/{page.name}", page.read_text()
    for directive in myst.DIRECTIVE.finditer(text):
        assert len(pages.convert_page(name, directive[0]).split()) > 5, directive[0]
    raw = r"(?m)^ *(`{3,}\{|:::|<!--|:[\w-]+:|\(\S+\)=$)|(?<!`)\{[\w:-]+\}`"
    assert not re.search(raw, pages.convert_page(name, text))


def test_setup_page_lists_every_command():
    text = (paths.ROOT / "chapters/setup.md").read_text()
    block = re.search(r"(?s)```text\n(lab .*?)```", pages.convert_page("chapters/setup.md", text))
    assert [line.split()[0] for line in block[1].splitlines()] == list(run.COMMANDS)


@pytest.mark.parametrize("install_fixture", sweep(["upstream", "unpack"]))
def test_changed_chapter_is_copied_as_update(checkout, update_workspace, install_fixture, request):
    request.getfixturevalue(install_fixture)
    work = checkout / "work"
    update_workspace()
    replace_in_file(checkout / CHAPTER, "In 1984", "First fix")
    notices = update_workspace()
    assert "has been updated" in notices and "Your work" not in notices
    assert notebook_contains(work / CHAPTER_COPY, "First fix") and not (work / "earlier").exists()
    assert not parse_copied_names(update_workspace())

    replace_in_file(checkout / CHAPTER, "First fix", "Second fix")
    assert parse_copied_names(update_workspace()) == [CHAPTER_COPY]
    assert notebook_contains(work / CHAPTER_COPY, "Second fix")
    assert notebook_contains(work / "earlier" / CHAPTER_COPY, "First fix")

    replace_in_file(work / CHAPTER_COPY, "events_treated=301", "events_treated=7")
    saved = (work / CHAPTER_COPY).read_bytes()
    replace_in_file(checkout / CHAPTER, "Second fix", "Third fix")
    (new_copy_name,) = parse_copied_names(update_workspace())
    assert (
        notebook_contains(work / new_copy_name, "Third fix")
        and (work / CHAPTER_COPY).read_bytes() == saved
    )


def test_released_correction_creates_no_backup(checkout, unpack, update_workspace):
    replace_in_file(checkout / CHAPTER, "In 1984", "Back in 1984")
    update_workspace()
    unpack(new_release=True)
    assert update_workspace().strip() == ""
    replace_in_file(checkout / CHAPTER, "Back in 1984", "Long ago")
    manifest.write_manifest(checkout, [CHAPTER])
    update_workspace()
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "Long ago")
    assert not (checkout / "work" / "earlier" / CHAPTER_COPY).exists()


@pytest.mark.release
def test_lab_starts_with_merge_conflict_in_chapter(checkout, upstream, run_module):
    replace_in_file(checkout / CHAPTER, "In 1984", "My note")
    apply_new_release(upstream)
    run_git(upstream, "commit", "-am", "Second")
    for command in (["stash"], ["pull"], ["stash", "pop"]):
        run_git(checkout, *command)
    process = run_module("tools.lab", "--version")
    assert "Your work" in process.stdout, process.stderr
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "My note")
    title = ipynb.read(paths.ROOT / CHAPTER).cells[0].source.splitlines()[0]
    assert f"[{title[2:]}]" in (checkout / "work/00_start.md").read_text()


def test_pull_updates_only_unmodified_copies(checkout, upstream, update_workspace):
    update_workspace()
    replace_in_file(checkout / "work" / EXERCISE_COPY, PLACEHOLDER, ANSWER)
    opened = json.loads((checkout / "work" / CHAPTER_COPY).read_text())
    opened["metadata"]["kernelspec"]["display_name"] = "Python 3 (another)"
    (checkout / "work" / CHAPTER_COPY).write_text(json.dumps(opened))
    saved = (checkout / "work" / EXERCISE_COPY).read_bytes()
    assert update_workspace().strip() == ""

    apply_new_release(upstream)
    run_git(upstream, "commit", "-am", "Second")
    assert run_git(checkout, "pull").returncode == 0
    assert re.findall("newer version of `(.*?)`", update_workspace()) == [EXERCISE_COPY]
    assert (checkout / "work" / EXERCISE_COPY).read_bytes() == saved
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "Back in 1984")

    (checkout / "work" / EXERCISE_COPY).rename(checkout / "work" / "mine.ipynb")
    update_workspace()
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, "About 36")


@pytest.mark.parametrize("record", ["kept", "lost"])
def test_update_without_git_keeps_modified_and_damaged_copies(checkout, update_workspace, record):
    update_workspace()
    replace_in_file(checkout / "work" / EXERCISE_COPY, PLACEHOLDER, ANSWER)
    (checkout / "work" / CHAPTER_COPY).write_text("{half a file")
    if record == "lost":
        (checkout / "work" / ".handed_out.json").unlink()
    apply_new_release(checkout)
    update_workspace()
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, ANSWER)
    assert (checkout / "work" / CHAPTER_COPY).read_text() == "{half a file"


def test_edits_in_book_directories_are_copied_once(checkout, upstream, update_workspace):
    replace_in_file(checkout / EXERCISE, PLACEHOLDER, ANSWER)
    replace_in_file(checkout / CHAPTER, "events_treated=301", "events_treated=7")
    (checkout / "chapters" / "my_assay.csv").write_text("dose,n,y")
    original = (checkout / EXERCISE).read_bytes()
    assert len(parse_copied_names(update_workspace())) == 3
    assert not parse_copied_names(update_workspace())
    assert (checkout / EXERCISE).read_bytes() == original

    run_git(checkout, "checkout", "HEAD", "--", ".")
    update_workspace()
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, ANSWER)
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "events_treated=7")
    assert (checkout / "work" / "my_assay.csv").read_text() == "dose,n,y"

    replace_in_file(checkout / EXERCISE, PLACEHOLDER, "return 'a second try'")
    update_workspace()
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, ANSWER)
    assert notebook_contains(
        checkout / "work" / EXERCISE_COPY.replace(".", " (2)."), "a second try"
    )


def test_student_side_of_merge_conflict_is_copied(checkout, upstream, update_workspace):
    replace_in_file(checkout / EXERCISE, PLACEHOLDER, ANSWER)
    apply_new_release(upstream, PLACEHOLDER, "return ...  # Your code.")
    run_git(upstream, "commit", "-am", "Second")
    for command in (["stash"], ["pull"], ["stash", "pop"]):
        run_git(checkout, *command)
    assert "<<<<<<<" in (checkout / EXERCISE).read_text()
    update_workspace()
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, ANSWER)


@pytest.mark.parametrize("overwrite", sweep([True, False]))
def test_edit_in_unpacked_zip_survives_update(checkout, unpack, update_workspace, overwrite):
    replace_in_file(checkout / CHAPTER, "events_treated=301", "events_treated=7")
    replace_in_file(checkout / EXERCISE, PLACEHOLDER, ANSWER)
    assert len(parse_copied_names(update_workspace())) == 2
    unpack(overwrite=overwrite)
    assert update_workspace().strip() == ""
    unpack(new_release=True, overwrite=overwrite)
    notices = update_workspace()
    assert (
        re.findall("newer version of `(.*?)`", notices) == [EXERCISE_COPY]
        and "`earlier`" in notices
    )
    assert notebook_contains(checkout / "work" / "earlier" / CHAPTER_COPY, "events_treated=7")
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "Back in 1984")
    assert notebook_contains(checkout / "work" / EXERCISE_COPY, ANSWER)


def test_conflicting_edits_get_numbered_copies(checkout, unpack, update_workspace):
    work, student_file = checkout / "work", checkout / "chapters" / "mine.csv"
    student_file.write_text("first")
    update_workspace()
    replace_in_file(checkout / CHAPTER, "events_treated=301", "events_treated=7")
    replace_in_file(work / CHAPTER_COPY, "events_treated=301", "events_treated=8")
    student_file.write_text("second")
    assert len(parse_copied_names(update_workspace())) == 2
    unpack(new_release=True)
    assert not parse_copied_names(update_workspace())
    assert notebook_contains(work / CHAPTER_COPY, "events_treated=8")
    assert notebook_contains(work / CHAPTER_COPY.replace(".", " (2)."), "events_treated=7")
    assert [(work / f"mine{suffix}.csv").read_text() for suffix in ("", " (2)")] == [
        "first",
        "second",
    ]
    assert notebook_contains(work / EXERCISE_COPY, "About 36") and not (work / "earlier").exists()


def test_copy_without_edition_record_is_backed_up(checkout, unpack, update_workspace):
    """The zip of 2.0.0 has neither git nor a manifest, and its record has no `edition/` keys."""
    (checkout / manifest.MANIFEST_PATH).unlink()
    replace_in_file(checkout / CHAPTER, "events_treated=301", "events_treated=7")
    update_workspace()
    record = json.loads((checkout / "work/.handed_out.json").read_text())
    record = {name: value for name, value in record.items() if not name.startswith("edition/")}
    (checkout / "work/.handed_out.json").write_text(json.dumps(record))
    unpack(new_release=True)
    assert "`earlier`" in update_workspace()
    assert notebook_contains(checkout / "work" / CHAPTER_COPY, "Back in 1984")
    (backup,) = (checkout / "work" / "earlier").iterdir()
    assert notebook_contains(backup, "events_treated=7")
