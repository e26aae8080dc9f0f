"""`check_model`: the properties that every model must have, checked on made-up recordings."""

from typing import Any

from sklearn.base import clone

from sensorbench.adapters import catalog
from sensorbench.adapters.bridges import wrap
from sensorbench.adapters.bridges.detector import DetectorBridge
from sensorbench.adapters.contract import common, per_task
from sensorbench.adapters.contract.subject import Broken, Property, Subject
from sensorbench.adapters.errors import ModelError, blaming, suggest
from sensorbench.adapters.labellers.windowed import WindowLabeller
from sensorbench.adapters.model import Model

PROPERTIES: dict[str, tuple[Property, ...]] = {
    "detection": common.ALL + per_task.ROWS + per_task.DETECTORS,
    "classification": common.ALL + per_task.LABELS + per_task.CASES,
    "labelling": common.ALL + per_task.ROWS + per_task.LABELS,
}


class ContractError(ModelError, AssertionError):
    """Lists the properties that a model lacks.

    Parameters
    ----------
    message
        The text, with a line for each property.
    failures
        The reasons, by the property's name. They are kept as the attribute `failures`.

    Examples
    --------
    >>> from sensorbench.adapters import RowDetector, check_model
    >>> from sensorbench.adapters.contract import ContractError
    >>> class Unfinished(RowDetector):
    ...     pass
    >>> try:
    ...     check_model(Unfinished)
    ... except ContractError as error:
    ...     print(list(error.failures))
    ['fits']
    """

    def __init__(self, message: str, failures: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.failures = failures or {}


def check_model(model: object, task: str | None = None) -> list[str]:
    """Check that a model keeps the contract, by fitting it a few times on made-up recordings.

    Parameters
    ----------
    model
        A name as the command line takes it, a class, a function, or an estimator.
        It is not changed.
    task
        "detection", "classification" or "labelling". Without it, a name that serves both
        detection and classification is checked for both.

    Returns
    -------
    The names of the properties checked. If any fails, `ContractError` lists all that do. For
    an offline model, `causal` and `streams` are not among them.

    Examples
    --------
    >>> from sensorbench.adapters import check_model
    >>> "causal" in check_model("z-score")
    True
    """
    if task is not None and task not in PROPERTIES:
        raise ModelError(f"Unknown task {task!r}. {suggest(task, PROPERTIES)}")
    checked: list[str] = []
    for template in _templates(model, task):
        subject = Subject(template)
        if failures := _failures(subject):
            name = (
                model
                if isinstance(model, str)
                else getattr(model, "__name__", type(model).__name__)
            )
            reasons = "".join(f"\n- {key}: {reason}" for key, reason in failures.items())
            raise ContractError(
                f"{name} breaks the contract for {template.task}:{reasons}", failures
            )
        checked += [
            check.__name__ for check in PROPERTIES[template.task] if _applies(check, subject)
        ]
    return list(dict.fromkeys(checked))


def _templates(model: Any, task: str | None) -> list[Model]:
    if isinstance(model, str):
        own = [each for each in catalog.tasks_of(model) if each != "labelling"] or ["labelling"]
        return [catalog.create(each, model) for each in ([task] if task else own)]
    with blaming("The model cannot be built from its parameters"):
        template: Any = clone(wrap(model() if isinstance(model, type) else model))
    if task == "labelling" and template.task == "classification":
        return [WindowLabeller(estimator=template)]
    if task not in (None, template.task):
        raise ModelError(f"This model is for {template.task}, not for {task}.")
    return [template]


def _applies(check: Property, subject: Subject) -> bool:
    """A bridged model may be offline. One that is written on our bases has promised not to be."""
    is_bridged = isinstance(subject.template, DetectorBridge)
    return not (check in per_task.ROWS and is_bridged and subject.model.offline)


def _failures(subject: Subject) -> dict[str, str]:
    failures = {}
    for check in PROPERTIES[subject.task]:
        try:
            if _applies(check, subject):
                check(subject)
        except (Broken, ModelError) as error:
            failures[check.__name__] = str(error)
        except Exception as error:
            failures[check.__name__] = f"It raised {type(error).__name__}: {error}"
        if check is common.fits and failures:
            break  # All the others would fail for the same reason.
    return failures
