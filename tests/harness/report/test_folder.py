import json
import shlex
import shutil
from pathlib import Path

from sensorbench.harness.report.folder import write_folder
from sensorbench.harness.report.mlflow_view import VIEW_TAG
from tests.harness import helpers
from tests.harness.report.samples import judge, made_up
from tests.harness.stores import run, run_benchmark


def board_of(name, *models):
    board = judge(*(made_up("a", model, 0.5) for model in models))[0]
    object.__setattr__(board.record, "run_ids", tuple(name + model for model in models))
    object.__setattr__(board, "run_id", name)
    return board


def texts(folder):
    paths = (path for path in folder.rglob("*.*") if path.is_file() and ".report" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def write(folder, board, *names):
    return write_folder(folder, board, dict.fromkeys(names, board.run_id.encode()))


def test_a_folder_holds_one_report_and_loses_none_that_was_larger(tmp_path):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/my.own.svg").write_text("mine")
    assert not write(tmp_path, board_of("mon", "x", "y"), "page.html", "charts/x.svg")
    tuesday = board_of("tue", "x", "y", "z")
    assert not write(tmp_path, tuesday, "page.html", "pictures.html")
    assert not write(tmp_path, tuesday, "page.html", "latex/paper.tex")
    whole = dict.fromkeys(["page.html", "pictures.html", "latex/paper.tex"], "tue")
    assert texts(tmp_path) == whole | {"charts/my.own.svg": "mine"}

    assert write(tmp_path, board_of("wed", "x"), "page.html") == tmp_path / "earlier/tue"
    kept = {f"earlier/tue/{name}": text for name, text in whole.items()}
    assert texts(tmp_path) == kept | {"page.html": "wed", "charts/my.own.svg": "mine"}


def test_a_report_without_a_list_of_its_files_is_set_aside_whole(tmp_path):
    old = ["leaderboard.html", "incidents.html", "charts/a.time.svg"]
    write(tmp_path, board_of("old", "x"), *old, "notes.txt")
    shutil.rmtree(tmp_path / ".report")
    aside = write(tmp_path, board_of("new", "x"), "leaderboard.html")
    assert texts(aside) == dict.fromkeys(old, "old")
    assert {path.name for path in tmp_path.glob("[a-z]*.*")} == {"leaderboard.html", "notes.txt"}


def test_running_one_job_again_leaves_the_report_and_the_view_as_they_are(store):
    def views():
        tags = store.client.get_experiment_by_name("sensorbench").tags
        return {key: json.loads(view)["state"] for key, view in tags.items()}

    helpers.write_folder(Path("plant"), helpers.plant())
    board, _ = run_benchmark("plant", "pca-median,gmm", out="results", register=False)
    files, view = texts(Path("results")), views()[VIEW_TAG]
    about = store.client.get_run(board.entries[0].run_id).data.tags["mlflow.note.content"]
    assert run(*shlex.split(about.rpartition("\n\n")[2].replace("\\\n", ""))[1:]).status == 0
    assert files.items() < texts(Path("results")).items()
    assert views()[VIEW_TAG] == view and len(views()) == 2

    other, said = run_benchmark(helpers.plant(seed=1), "z-score", out="results", register=False)
    aside = Path("results/earlier", board.run_id[:8])
    assert texts(aside) == files and str(aside) in said
    assert other.run_id[:8] in views()[VIEW_TAG] and view in views().values()
