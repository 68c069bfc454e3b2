"""The ordered grades: their order and spelling, labels to ranks and back, and their columns."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Any, Self, Union

import numpy as np
import pandas as pd

from wtools._arrays import as_array, as_vector
from wtools._cells import TRUTHS, Missing, category, codes_in, is_missing, number, refuse_codes
from wtools._messages import short, some

MAX_GRADES = 1000

Grades = Union[Iterable[Any], "Scale"]  # Lowest first. An inner list merges grades.
Numbered = dict[int, dict[str, Any]]  # Labels by their number, and then by their letter.

# What errors call the argument that lists the scale. In some calls, ``grades`` are the cases'.
SCALE_OPTION = ContextVar("scale_option", default="grades= (--grades)")
# One whole number, with words before or after it. "Grade -1" has a minus, and "grade-1" has none.
_NUMBERED = re.compile(
    r"(?:(?P<prefix>[^\W\d]+(?:[ -][^\W\d]+)*)[ -]?)?(?P<number>\d+)(?P<letter>[a-e]?)"
    r"(?:[ \-–:.(=)]+(?P<label>[^\W\d][^\d()]*)\)?)?"
)
_SPELT_AS_FLOAT = re.compile(r"\d+([.,]0|[.,\d]*E\+\d+)")
# p0, p_mild, prob 2, P(grade=3), and tidymodels' .pred_mild.
PROBABILITY = re.compile(
    r"(?i)(?P<prefix>\.?(?:p|pr|prob|proba|probs|probability|pred))(?:(?=\d)|[ _.:]+|(?= ?[(\[]))"
    r"(?:[(\[](?:[^\W\d]+ ?= ?)?(?P<enclosed>.+)[)\]]|(?P<name>.+))"
)


@dataclass(frozen=True)
class Scale:
    """Ordered grades. A rank is a place on the scale, from 0, and a label is the user's word."""

    labels: tuple[Any, ...]  # Lowest first.
    names: tuple[str, ...]  # The same, as text.
    merges: tuple[tuple[Any, int], ...] = ()  # Another label and its rank, for merged grades.

    @classmethod
    def of(
        cls,
        labels: Any,
        grades: Grades | None = None,
        *,
        name: str = "y",
        missing: Missing = None,
        probabilities: Any = None,
        where: Callable[[Any], str] | None = None,
    ) -> Self:
        """The scale that `grades` lists, or that of an ordered categorical, or the evident one.

        Whole numbers, perhaps with a letter or words, run from the lowest to the highest, unused
        ones too. `probabilities` then add their headings, or else the length of the scale.
        `name` and `where`, which finds a label, serve the messages.
        """
        if grades is not None:
            return cls.listed(grades)
        if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
            labels = labels.iloc[:, 0]
        if _is_ordered(labels):
            return cls.listed(labels.dtype.categories)
        places, distinct = pd.factorize(_vector(labels, name), use_na_sentinel=False)
        is_known = ~is_unknown(distinct, missing)
        found, counts = distinct[is_known].tolist(), np.bincount(places)[is_known]
        is_real = codes_in(missing) == []
        if not is_real:
            _refuse_codes(found, counts, name, probabilities)
        headed, shape = _named_by(probabilities), np.shape(probabilities)
        found += _only_in_headings(found, headed)
        length = shape[1] if len(shape) == 2 and shape[1] > 1 and not headed else None
        by_number = _by_number(found, where or (lambda _: name), is_real)
        scale = cls(*_filled_in(by_number, found, length, name))
        if headings := headings_of(probabilities):
            ranks = scale.places(headings)
            if min(ranks) > 0 or max(ranks) < len(scale) - 1:  # A label lies beyond them all.
                raise ValueError(scale._mismatch(len(headings)))
        return scale

    @classmethod
    def named(cls, names: Iterable[str], labels: Iterable[Any] | None = None) -> Self:
        """The scale with these names. By default its labels are numbers, if they all spell one."""
        names = tuple(map(str, names))
        if labels is None:
            values = [number(name) for name in names]
            labels = names
            if all(v is not None and f"{v:.15g}" == n for v, n in zip(values, names, strict=True)):
                labels = pd.to_numeric(list(names)).tolist()
            elif set(names) == {"False", "True"}:
                labels = [name == "True" for name in names]
        parts = [(part, rank) for rank, name in enumerate(names) for part in name.split("/")]
        once = pd.Series([part for part, _ in parts], dtype=object).drop_duplicates(keep=False)
        return cls(tuple(labels), names, tuple(parts[k] for k in once.index if parts[k][0]))

    @classmethod
    def listed(cls, grades: Grades) -> Self:
        """The scale that the user gave as ``grades=``."""
        if isinstance(grades, Scale):
            return cls(grades.labels, grades.names, grades.merges)
        if isinstance(grades, str | set):
            raise ValueError(f"grades must be a list, lowest first, not {grades!r}")
        grades = grades.tolist() if hasattr(grades, "tolist") else list(grades)
        if len(grades) > MAX_GRADES:
            raise ValueError(f"{len(grades)} grades are over the limit of {MAX_GRADES}")
        levels = [list(level) if isinstance(level, list | tuple) else [level] for level in grades]
        names = tuple("/".join(map(_name, level)) for level in levels)
        members = [(grade, rank) for rank, level in enumerate(levels) for grade in level]
        keys = {_loose(grade) for grade, _ in members}
        if "" in keys:
            raise ValueError(
                f"{SCALE_OPTION.get()} has an empty name; remove it from {list(names)}"
            )
        if len(keys) < len(members):
            raise ValueError(f"{SCALE_OPTION.get()} names one grade twice: {', '.join(names)}")
        labels = tuple(grades) if len(members) == len(levels) else names
        return cls(labels, names, tuple(members))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        pairs = (*self.merges, *zip(self.labels, range(len(self)), strict=True))
        pairs += tuple(zip(self.names, range(len(self)), strict=True))
        return {_loose(label): rank for label, rank in pairs}

    def rank(self, label: Any) -> int | None:
        """A label's rank, however it is spelt; None if it is not on the scale."""
        match = _NUMBERED.fullmatch(spelling(label))
        keys = (_loose(label), number_of(label), match and match["label"])
        return next((self._ranks[key] for key in keys if key in self._ranks), None)

    def find(self, labels: Any, name: str = "y") -> np.ndarray:
        """Each label's rank, or -1 if it is not on the scale."""
        codes, distinct = pd.factorize(_vector(labels, name))
        ranks = [self.rank(label) for label in distinct.tolist()]
        return np.array([-1 if rank is None else rank for rank in (*ranks, None)], np.int64)[codes]

    def ranks(self, labels: Any, name: str = "y", *, or_ranks: bool = False) -> np.ndarray:
        """Each label's rank. With `or_ranks`, numbers that cannot be labels are ranks already."""
        values, ranks = _vector(labels, name), self.find(labels, name)
        are_numbers = values.dtype.kind in "biuf" and not _is_ordered(labels)
        are_labels = (ranks >= 0).all() and not any(isinstance(each, str) for each in self.labels)
        if or_ranks and are_numbers and not are_labels and np.isin(values, range(len(self))).all():
            if (ranks >= 0).all() and (ranks != values).any():
                raise ValueError(
                    f"{name} could be ranks from 0, or the grades {some(self.names, 20)} by their "
                    "names; give the names as text"
                )
            return values.astype(np.int64)
        if (ranks >= 0).all():
            return ranks
        if (empty := is_unknown(values) & (ranks < 0)).any():
            raise ValueError(
                f"{name} has no grade ({values[empty][0]!s}, as NaN is) in row {empty.argmax()}; "
                "leave out such rows"
            )
        odd = pd.unique(values[ranks < 0]).tolist()
        raise ValueError(
            f"{name} holds {some(map(repr, odd))}, which is not among the grades "
            f"{some(self.names, 20)}. Correct it, or {give_grades()}; if it is a code for unknown, "
            "leave its rows out, as missing= (--missing) does"
        )

    def at(self, ranks: Any) -> np.ndarray:
        """The label of each rank."""
        return pd.Index(self.labels, tupleize_cols=False).to_numpy()[ranks]

    @property
    def headings(self) -> list[str]:
        """For columns of probabilities: p0, p1, ..., unless those could be read as other grades."""
        if all(n == str(rank) or not re.search(r"\d", n) for rank, n in enumerate(self.names)):
            return [f"p{rank}" for rank in range(len(self))]
        return [f"p({name})" for name in self.names]

    def places(self, headings: Sequence[Any]) -> list[int]:
        """The rank that each column of probabilities is of, by its heading."""
        named = [grade_in(heading) for heading in headings]
        ranks = [self.rank(grade) for grade in named]
        own = [self.rank(heading) for heading in headings]  # A grade may be called "pr 1".
        for found in (ranks, own):
            if None not in found and len(set(map(_loose, headings))) == len(headings):
                return found  # type: ignore[return-value]
        if len(headings) != len(self):
            raise ValueError(self._mismatch(len(headings)))
        if _counts_places(named):
            return list(map(int, named))
        if any(rank is not None for rank in ranks):
            raise ValueError(
                f"the columns of probabilities, {some(headings, 20)}, are not the grades "
                f"{some(self.names, 20)}, once each; rename them, or {give_grades()}"
            )
        return list(range(len(self)))

    def in_order(self, probabilities: Any) -> np.ndarray:
        """A column for each grade, lowest first. Columns with headings are matched by them."""
        array = as_array(probabilities, float)
        if not (headings := headings_of(probabilities)):
            if array.ndim == 2 and array.shape[1] != len(self):
                raise ValueError(self._mismatch(array.shape[1]))
            return array
        ordered = np.zeros((len(array), len(self)))
        np.add.at(ordered.T, self.places(headings), array.T)
        return ordered

    def _mismatch(self, n_columns: int) -> str:
        return (
            f"there are {n_columns} columns of probabilities, but {len(self)} grades, "
            f"{some(self.names, 20)}; {give_grades()}"
        )


def give_grades() -> str:
    return f"give the whole scale, lowest first, as {SCALE_OPTION.get()}"


def is_unknown(labels: Any, missing: Missing = None) -> np.ndarray:
    """Which labels are empty, or are among the codes in `missing`. "None" is a grade."""
    codes = set(map(spelling, codes_in(missing) or ()))
    places, distinct = pd.factorize(as_vector(labels))
    spelt = map(spelling, distinct.tolist())
    return np.array([*(s in codes or (is_missing(s) and s != "none") for s in spelt), True])[places]


def spelling(grade: Any) -> str:
    """One spelling for ``2``, ``2.0`` and ``2,0``, and one for ``4a`` and ``4 A``."""
    text = " ".join(unicodedata.normalize("NFKC", str(grade)).casefold().replace("_", " ").split())
    if (value := TRUTHS.get(text, number(text))) is not None:
        return f"{value + 0.0:.15g}"
    return re.sub(r"^(\d+) (?=[a-z]$)", r"\1", text)


def number_of(grade: Any) -> str | None:
    """The number, with any letter, in the like of ``4a``, ``KL2`` and ``1 - Mild``."""
    match = _NUMBERED.fullmatch(spelling(grade))
    return match and f"{int(match['number'])}{match['letter']}"


def grade_in(heading: Any) -> str:
    """The grade that a column of probabilities names."""
    match = PROBABILITY.fullmatch(str(heading))
    return (match["enclosed"] or match["name"]) if match else str(heading)


def _loose(grade: Any) -> str:
    """One spelling for ``1 - Mild`` and ``1_mild``."""
    if not (match := _NUMBERED.fullmatch(spelling(grade))):
        return spelling(grade)
    return " ".join(filter(None, [match["prefix"], number_of(grade), match["label"]]))


def _name(label: Any) -> str:
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def _value(label: Any) -> float | None:
    return number(spelling(label))


def _like(labels: list[Any], name: str) -> Any:
    """A grade that no case has, in the type of the others."""
    if not labels or isinstance(labels[0], str) or (value := number(name)) is None:
        return name
    return type(labels[0])(value) if value % 1 == 0 else value


def _is_ordered(labels: Any) -> bool:
    """Whether they are an ordered categorical."""
    return getattr(getattr(labels, "dtype", None), "ordered", False)


def _vector(labels: Any, name: str) -> np.ndarray:
    values = as_vector(labels)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one grade for each case, not the shape {values.shape}")
    return values


def headings_of(probabilities: Any) -> list[Any]:
    """An array has none, and nor has one column, which is a regression's outputs."""
    columns = getattr(probabilities, "columns", [])
    return [] if isinstance(columns, pd.RangeIndex) or len(columns) < 2 else list(columns)


def _counts_places(named: list[str]) -> bool:
    return sorted(named) == sorted(map(str, range(len(named))))


def _named_by(probabilities: Any) -> list[str]:
    """The grades that the headings name. p0, p1, ... may only count the places of a scale."""
    headings = headings_of(probabilities)
    named = list(map(grade_in, headings))
    is_explicit = all(isinstance(h, int) or str(h).endswith((")", "]")) for h in headings)
    return named if is_explicit or not _counts_places(named) else []


def _refuse_codes(found: list[Any], counts: np.ndarray, name: str, probabilities: Any) -> None:
    """A grade for which there is a column of probabilities is no code."""
    values = np.array([_value(number_of(label) or label) for label in found], float)
    if len(values) and not np.ptp(values) < np.prod(np.shape(probabilities)[1:]):
        refuse_codes(np.repeat(values, counts), name, is_scale=True)


def _only_in_headings(found: list[Any], headed: list[str]) -> list[Any]:
    """The numbered grades that have a column of probabilities, and no case."""
    if not all(number_of(each) or _value(each) is not None for each in headed):
        return []
    if found and None not in map(_value, found):  # Then "class_2" is the label 2.
        headed = [number_of(each) or each for each in headed]
    known = set(map(number_of, found)) - {None}
    return [_like(found, each) for each in headed if number_of(each) not in known]


def _by_number(found: list[Any], where: Callable[[Any], str], is_real: bool) -> Numbered:
    """Raises for a label whose place is not evident. With `is_real`, no label is a code."""

    def unclear(label: Any) -> ValueError:
        is_code = (_value(label) or 0) < 0
        return ValueError(
            f"{where(label)}: cannot tell where the grade {short(spelling(label))!r} stands, so "
            f"the order of the grades is unknown; correct it, or {give_grades()}"
            + (". If it is a code for unknown, give missing= (--missing)" if is_code else "")
            + f". Found: {some(sorted(set(map(spelling, found))), 20)}"
        )

    by_number: Numbered = {}
    prefixes = set()
    for label in found:
        match, value = _NUMBERED.fullmatch(spelling(label)), _value(label)
        if not match and (value is None or value % 1):
            raise unclear(label)
        letters = by_number.setdefault(int(match["number"] if match else value), {})  # type: ignore[arg-type]
        first = letters.setdefault(match["letter"] if match else "", label)
        prefixes.add(match and match["prefix"])
        # Where a plain 4 stands among 4a and 4b, or T2 among N1 and N3, is for the user to say.
        if {""} < set(letters) or len(prefixes) > 1 or _loose(first) != _loose(label):
            raise unclear(label)
    low, high = min(by_number, default=0), max(by_number, default=0)
    # -2 to 2 is a scale, but beside 0 and 1, -1 often means "cannot be graded".
    if not is_real and low < 0 and (low != -high or set(by_number) == {-1, 0, 1}):
        raise unclear(by_number[low][""])
    if high - low >= MAX_GRADES:
        raise ValueError(
            f"grades from {low} to {high} are over the limit of {MAX_GRADES} levels; is this the "
            "right column?"
        )
    return by_number


def _filled_in(
    by_number: Numbered, found: list[Any], length: int | None, name: str
) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    """The labels and the names of the whole scale, with the grades that no case has."""
    if not by_number:
        return (), ()
    labels, names = [], []
    for whole in _numbers_between(by_number, length, name):
        seen = by_number.get(whole, {})
        letters_between = [c for c in ascii_lowercase if seen and min(seen) <= c <= max(seen)]
        for letter in letters_between or [""]:
            labels.append(seen.get(letter, _like(found, f"{whole}{letter}")))
            is_truth = str(labels[-1])[0] in "TF"  # True and False keep their names.
            is_bare = _loose(labels[-1]) == f"{whole}{letter}" and not is_truth
            names.append(f"{whole}{letter}" if is_bare else str(labels[-1]))
    return tuple(labels), tuple(names)


def _numbers_between(seen: Numbered, length: int | None, name: str) -> range:
    """The whole numbers of a scale. It has `length` grades, if probabilities show that."""
    low, high, step = min(seen), max(seen), int(np.gcd.reduce(list(seen)))
    if list(seen) in ([-1, 1], [1, -1]):
        return range(-1, 2, 2)
    # Karnofsky's 10, 20, 30 are neighbours.
    if step >= 5 and len(seen) > 2 and length in (None, (high - low) // step + 1):
        return range(low, high + 1, step)
    is_plain = all(set(letters) == {""} for letters in seen.values())
    if length is None or not is_plain or high - low + 1 >= length:
        return range(low, high + 1)
    if low > 0:
        first = max(0, high - length + 1)
        raise ValueError(
            f"{name} runs from {low} to {high}, so the {length} columns of probabilities could be "
            f"of the grades {first} to {first + length - 1}, or {low} to {low + length - 1}; "
            + give_grades()
        )
    return range(low, low + length)


def one_spelling(ids: Any) -> np.ndarray:
    """One spelling for each id, since two would let a patient be on both sides of a fold."""
    values = as_vector(ids, object)
    if values.ndim != 1:
        raise ValueError(f"patients must have one id for each case, not the shape {values.shape}")
    places, distinct = pd.factorize(values)
    first: dict[str, str] = {}

    def spelt(id_: object) -> str:
        text = unicodedata.normalize("NFKC", str(id_).strip())
        if text.isdecimal():  # The usual id, quickly.
            return text
        if _SPELT_AS_FLOAT.fullmatch(text):
            text = spelling(text)
        is_empty = is_missing(text) or (text[0] == "#" and category(text) is None)
        return "" if is_empty else first.setdefault(text.casefold(), text)

    return np.array([*map(spelt, distinct), ""], object)[places]
