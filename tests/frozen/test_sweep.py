import json

import pytest

from torklet import InputError, sweep
from torklet.studies.journal import Journal
from torklet.studies.metrics import Score
from torklet.studies.study import tabulate, write_table

KP = "joints.arm.kp"


def test_the_scores_open_and_give_the_same_csv(samples):
    path = samples / "sweep.scores"
    heading, refused, *_ = map(json.loads, path.read_bytes().splitlines())
    journal, designs = Journal(path, heading["trial"]), [{KP: -1}, {KP: 0.5}, {KP: 3}]
    # A design that got no metrics is not remembered, so that a resumed sweep tries it again.
    scores = [Score(**refused["score"]), *map(journal.find, designs[1:])]
    write_table(tabulate(designs, scores), samples / "again.csv")
    assert (samples / "again.csv").read_bytes() == (samples / "sweep.csv").read_bytes()


def test_later_scores_ask_for_an_upgrade_and_are_left_alone(samples):
    path = samples / "sweep.scores"
    later = path.read_bytes().replace(b'"torklet_sweep":1', b'"torklet_sweep":9')
    path.write_bytes(later)
    with pytest.raises(InputError, match=r"sweep format 9.*Upgrade Torklet"):
        sweep(samples / "arm", {KP: [3]}, out=samples / "sweep.csv", jobs=1)
    assert path.read_bytes() == later
