"""The properties of every model. A failure is reported under its function's name."""

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sensorbench.adapters import saving
from sensorbench.adapters.contract.subject import Broken, Subject, require, require_same, with_words
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.space import Choice


def fits(subject: Subject) -> None:
    """It can be fitted, and gives one answer per row or case."""
    require(len(subject.answers), "It gave no answers.")


def clones(subject: Subject) -> None:
    """Fitting changes no parameter, and a clone is unfitted."""
    fresh = clone(subject.model)
    before, after = subject.template.get_params(), fresh.get_params()
    plain = [name for name in before if isinstance(before[name], str | int | float | None)]
    changed = [name for name in plain if repr(before[name]) != repr(after[name])]
    require(not changed, f"fit changed {', '.join(changed)}. Learned state ends in an underscore.")
    try:
        subject.ask(fresh, subject.test)
    except NotFittedError:
        return
    raise Broken("It answers before it is fitted.")


def search_space(subject: Subject) -> None:
    """Its search space names its own parameters."""
    known = subject.template.parameter_paths()
    for name, values in subject.template.search_space().items():
        require(name in known, f"The search space holds {name!r}, which is not a parameter.")
        is_empty = not values.options if isinstance(values, Choice) else values.low > values.high
        require(not is_empty, f"The search space offers no value for {name!r}.")


def seeded(subject: Subject) -> None:
    """One seed gives one model."""
    again = subject.fit(subject.train)
    when = "in a second fit with the same random_state"
    require_same(subject.ask(again, subject.test), subject.answers, when)
    same = getattr(again, "threshold_", None) == getattr(subject.model, "threshold_", None)
    require(same, f"The threshold changes {when}.")


def leaves_input_alone(subject: Subject) -> None:
    """Neither fitting nor asking changes the caller's arrays."""
    given = [*subject.train, *subject.test]
    arrays = [np.array(rows, order="C") for rows in given]
    model = subject.fit(arrays[: len(subject.train)])
    subject.ask(model, arrays[len(subject.train) :])
    require(all(map(np.array_equal, arrays, given)), "It changed the rows that it was given.")


def learns_nothing_from_test_rows(subject: Subject) -> None:
    """What it has been asked has no bearing on what it answers next."""
    threshold = getattr(subject.model, "threshold_", None)
    subject.ask(subject.model, [3 * rows + 50 for rows in subject.test])
    when = "once it has been asked about other rows"
    require_same(subject.ask(subject.model, subject.test), subject.answers, when)
    require(getattr(subject.model, "threshold_", None) == threshold, f"The threshold moves {when}.")


def several_recordings(subject: Subject) -> None:
    """A recording gets the same answers alone as among others."""
    alone = [subject.ask(subject.model, [rows]) for rows in reversed(subject.test)]
    require_same(np.concatenate(alone[::-1]), subject.answers, "when recordings come one by one")


def saves_and_loads(subject: Subject) -> None:
    """It comes back from a file without pickle, and answers as before."""
    model, test = subject.messy_model, [with_words(rows) for rows in subject.test]
    loaded = saving.loads(saving.dumps(model), saving.own_types(model))
    require_same(subject.ask(loaded, test), subject.ask(model, test), "on saving and loading")
    same = getattr(loaded, "threshold_", None) == getattr(model, "threshold_", None)
    require(same, "The threshold changes on saving and loading.")


def channels_by_name(subject: Subject) -> None:
    """Channels may come in another order and among others; a missing one is named."""
    shuffled = [rows.assign(note="x").iloc[:, ::-1] for rows in subject.test]
    require_same(subject.ask(subject.model, shuffled), subject.answers, "with the columns' order")
    try:
        subject.ask(subject.model, [rows.drop(columns="level") for rows in subject.test])
    except ModelError as error:
        require("level" in str(error), "The error for a missing channel does not name it.")
    else:
        raise Broken("It answers although a channel is missing.")


def words(subject: Subject) -> None:
    """A channel may hold words, in any letter case, and also new ones."""
    test = [with_words(rows) for rows in subject.test]
    shouted = [rows.assign(valve=rows["valve"].str.upper()) for rows in test]
    model = subject.messy_model
    require_same(subject.ask(model, shouted), subject.ask(model, test), "with the letter case")
    subject.ask(model, [rows.assign(valve="jammed") for rows in test])


def gaps(subject: Subject) -> None:
    """Cells may be empty, in the first row and in a whole channel too."""
    test = [with_words(rows) for rows in subject.test]
    test[0].loc[[0, 1, 15], :] = np.nan
    test[1]["speed"] = np.nan
    subject.ask(subject.messy_model, test)


def infinities(subject: Subject) -> None:
    """Readings may be infinite or huge."""
    test = [with_words(rows) for rows in subject.test]
    test[0].loc[[0, 7, 14, 21], "flow"] = [np.inf, -np.inf, 1e300, 1e30]
    subject.ask(subject.messy_model, test)


ALL = (
    fits,
    clones,
    search_space,
    seeded,
    leaves_input_alone,
    learns_nothing_from_test_rows,
    several_recordings,
    saves_and_loads,
    channels_by_name,
    words,
    gaps,
    infinities,
)
