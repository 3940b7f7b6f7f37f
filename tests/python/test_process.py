"""The package as a guest in someone's process: threads, forks, signals, pickles, types and installing."""

import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import connote
import pytest

ROOT = Path(__file__).parents[2]
TEXTS = [f"The parcel was {n} days late" for n in range(200)]


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)


def test_threads_share_a_model(fast):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fast.predict, TEXTS)) == fast.predict(TEXTS)


def test_other_threads_run_during_a_call(fast):
    worker, turns = threading.Thread(target=fast.predict, args=[[text * 5 for text in TEXTS]]), 0
    worker.start()
    while worker.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 20


def test_a_fork_uses_its_parents_model_while_the_parent_does():
    run = python("""
import connote, multiprocessing, threading
model = connote.load()
expected = model.predict("I love it")
threading.Thread(target=model.predict, args=[map(str, range(10**9))], daemon=True).start()
def check(_):
    return model.predict("I love it") == expected == connote.load().predict("I love it")
with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
    print(pool.map(check, range(4), 1))
""")
    assert (run.stdout, run.returncode) == ("[True, True, True, True]\n", 0), run.stderr


@pytest.mark.parametrize(
    "call",
    [
        "model.predict([f'The parcel was {n} days late. ' * 300 for n in range(2000)])",
        "connote.train({'text': ['good', 'bad'], 'mood': ['a', 'b']}, label='mood', recipe=sys.argv[1])",
    ],
)
def test_ctrl_c_ends_a_long_call_and_the_model_still_works(call, recipe, tmp_path):
    endless = tmp_path / "endless.toml"
    endless.write_text(recipe.read_text().replace("epochs = 40", "epochs = 100_000_000"))
    code = f"""
import connote, sys
model = connote.load()
try:
    print(flush=True)
    {call}
except KeyboardInterrupt:
    print(model.predict("I love it")["polarity"]["label"])
"""
    process = subprocess.Popen([sys.executable, "-c", code, endless], stdout=subprocess.PIPE, text=True)
    process.stdout.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[0] == "positive\n" and process.returncode == 0


def test_a_pickle_holds_a_users_model_and_names_a_built_in_one(fast, trained, tmp_path):
    trained.save(tmp_path / "model")
    loaded = connote.load(tmp_path / "model")
    shutil.rmtree(tmp_path / "model")
    for model in [fast, trained, loaded, connote.load(ROOT / "fixtures/saved/format-3-vote")]:
        explained = model.explain(["good soup"])
        assert pickle.loads(pickle.dumps(model)).explain(["good soup"]) == explained
        assert pickle.loads(pickle.dumps(explained))._repr_html_() == explained._repr_html_()
    assert len(pickle.dumps(fast)) < 200
    lenient = pickle.loads(pickle.dumps(connote.load(any_language=True)))
    assert lenient.predict("मेरा फ़ोन खो गया")["status"] == "ok"


def test_importing_brings_in_no_data_library():
    loaded = python("import connote, sys; connote.load().predict(['a']); print(*sys.modules)").stdout.split()
    assert "connote" in loaded and not {"numpy", "pandas", "polars", "pyarrow", "sklearn", "torch"} & set(loaded)


def test_the_stubs_match_the_module(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    command = [sys.executable, "-m", "mypy.stubtest", "connote._native", "--mypy-config-file=mypy.ini"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_the_wheel_alone_labels_a_file(tmp_path):
    (wheel,) = (ROOT / "target/wheels").glob("connote-*-abi3-*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True)
    shutil.copy(ROOT / "fixtures/inputs/survey.xlsx", tmp_path)
    options = {"cwd": tmp_path, "env": {"HF_HUB_OFFLINE": "1"}, "capture_output": True}
    ours, theirs = (
        subprocess.run([program, "predict", "-i", "survey.xlsx"], check=True, **options).stdout
        for program in [tmp_path / "venv/bin/connote", ROOT / "target/release/connote"]
    )
    assert ours == theirs and b"pred_emotion" in ours
    assert subprocess.run([tmp_path / "venv/bin/connote", "predict", "-i", "missing"], **options).returncode == 1


def test_the_manuals_examples_run(tmp_path, recipe):
    shutil.copy(ROOT / "fixtures/saved/rows.csv", tmp_path / "answers.csv")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    code = "\n".join(example for example in examples if "spark" not in example).replace('"balanced"', repr(str(recipe)))
    run = python(code, cwd=tmp_path, env={**os.environ, "HF_HUB_OFFLINE": "1"})
    assert len(examples) > 3 and run.returncode == 0, run.stderr
