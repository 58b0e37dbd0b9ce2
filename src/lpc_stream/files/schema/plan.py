"""Settling a table's columns, from the user's word, a model's, the file's, and its first rows."""

from __future__ import annotations

import collections
import copy
import dataclasses
import functools
from collections.abc import Hashable
from typing import Any

from lpc_stream.encoding.scaling.sightings import FREQUENT
from lpc_stream.encoding.vocabulary.objects import parents_of
from lpc_stream.encoding.vocabulary.sealed_keys import is_sealed, revealed
from lpc_stream.files import contests
from lpc_stream.files.cells.readers import RELEVANCE
from lpc_stream.files.errors import BadRow, refusal, shown, warn
from lpc_stream.files.options import Options
from lpc_stream.files.results import Result, ResultFinder
from lpc_stream.files.schema import kinds, nesting, target_inference, type_inference
from lpc_stream.files.schema.columns import Columns
from lpc_stream.files.schema.format_inference import Formats
from lpc_stream.files.schema.selectors import folded, listing, select
from lpc_stream.files.table import Table
from lpc_stream.messages import flag
from lpc_stream.preferences.orders import Order

_ARGUMENTS = {"tags": kinds.TAG, "ranks": kinds.RANK, **kinds.OF_FEATURES}


def _with_rare_keys_of(table: Table, learned: Columns) -> Columns:
    """A model from Python has its rare keys sealed. A header may reveal them, or lack them."""
    names = revealed(learned.kinds, table.names)
    found = ((names.get(name, name), kind) for name, kind in learned.kinds.items())
    are_absent = table.has_names and not table.is_open
    kept = {name: kind for name, kind in found if not (are_absent and is_sealed(name))}
    return dataclasses.replace(learned, kinds=kept)


def _rare_keys(table: Table) -> set[Any]:
    """These may be data, such as an address. So they are no columns, and no model names them."""
    if not (table.is_open and table.names):
        return set()
    rows = {repr(row[1]): row[1] for row in table.sample_rows() if not isinstance(row, BadRow)}
    uses = collections.Counter(name for cells in rows.values() for name in cells)
    return {name for name, count in uses.items() if count < min(FREQUENT, len(rows) / 2)}


class ColumnPlan:
    """The columns of one table. It raises ValueError if it cannot tell what they mean.

    With `learned`, it follows what a model was trained on. Without `with_target`, the targets and
    the columns that the model lacks are left unread.
    """

    def __init__(
        self, table: Table, options: Options, learned: Columns | None, with_target: bool
    ) -> None:
        self.table, self._options = table, options
        learned = learned and _with_rare_keys_of(table, learned)
        self.columns = columns = copy.deepcopy(learned) or Columns(is_open=table.is_open)
        columns.tag_separator = options.tag_separator or columns.tag_separator
        marks = [options.unknown] if isinstance(options.unknown, str) else options.unknown or ()
        columns.also_unknown = columns.also_unknown.union(filter(None, marks))
        columns.unknown = frozenset([""]) if "" in marks else columns.unknown
        self.is_guess, self.is_new, self.with_target = False, learned is None, with_target
        self.result: Result | None = None
        self._known = functools.cache(self._known_cells)
        self.nested = self._find_nested_target() if with_target else None
        # The model's name for each of the file's columns.
        self.names: dict[Any, Hashable] = self._match_names(learned) if learned else {}
        # By the file's names.
        self.kinds = {name: columns.kinds[feature] for name, feature in self.names.items()}
        # Columns that were taken for categories, with the few words that they had.
        self.doubtful: dict[Any, set[Any]] = {}
        self._find_keys()
        self._follow_flags()
        if with_target and self.named(kinds.FIRST):
            self._find_result()
        if self.nested:
            # They would give the target away.
            self.kinds |= dict.fromkeys(self.nested.sources, kinds.IGNORED)
            self.kinds.setdefault(self.nested.name, kinds.TAG_LIST)
        if with_target and not (columns.targets or self.named(*kinds.TARGETS)):
            self._find_target()
        if learned:
            self._check_present()
        self._infer_the_rest()
        cells = self._untyped(kinds.NUMBER), self._untyped(kinds.TIME)
        self.formats = Formats(*cells, options, table.delimiter, columns, self.names)
        self.tag_separator = self._settle_tags() if with_target else None
        columns.format = columns.format or table.format
        columns.delimiter, columns.decimal = table.delimiter, self.formats.notation.decimal
        columns.headers = columns.headers or [*table.headers]
        order = [*columns.kinds, *(self.names.get(n, n) for n in (*table.names, *self.kinds))]
        columns.kinds |= {self.names.get(n, n): kind for n, kind in self.kinds.items()}
        columns.kinds = {name: columns.kinds[name] for name in order if name in columns.kinds}
        if with_target:
            self._settle_ticks()
            self._settle_ranks()
            self._settle_structure()
        else:
            self.kinds |= dict.fromkeys(self.named(*kinds.TARGETS, kinds.QUERY), kinds.IGNORED)

    def _known_cells(self, name: Any) -> list[Any]:
        cells, columns = self.table.sample[name], self.columns
        known = type_inference.known_cells(cells, columns.missing)
        if self.table.has_nulls and not any(map(type_inference.is_number, known)):
            return type_inference.known_cells(cells, columns.missing_names(has_nulls=True))
        return known

    def _find_nested_target(self) -> nesting.NestedTarget | None:
        options, table = self._options, self.table
        tags = [options.tags] if isinstance(options.tags, str | int) else [*options.tags]
        named = [options.target] * (options.target is not None) + tags + self.columns.targets
        is_free = not (named or options.ranks or options.pair or options.query is not None)
        if is_free and table.format in ("json", "jsonl", "parquet"):
            unwanted = self._select("ignore")
            names = [name for name in table.names if name not in unwanted]
            named = [target_inference.find_tag_object(names, table.sample)]
        return nesting.NestedTarget.find(table, named[0]) if len(set(named)) == 1 else None

    def _match_names(self, learned: Columns) -> dict[Any, Hashable]:
        table, all_names = self.table, list(learned.kinds)
        by_folded = {folded(name): name for name in all_names}
        matched = {
            name: name if name in learned.kinds else by_folded[folded(name)]
            for name in table.names
            if folded(name) in by_folded
        }
        if table.is_open:
            # Its other columns may come in any row.
            return {name: name for name in all_names} | matched
        is_numbered = all(isinstance(name, int) for name in all_names)
        if table.has_names and not is_numbered:
            # An exact name wins over one in another case.
            return {n: known for n, known in matched.items() if n == known or known not in matched}
        for names in (all_names, learned.named(*kinds.FEATURES, *kinds.KEYS, kinds.IGNORED)):
            if len(names) == len(table.names):
                return dict(zip(table.names, names, strict=True))
        if learned.is_open and is_numbered:
            return matched
        template = "there are {} columns, which cannot be matched by name with the model's {}: {}"
        raise refusal(template, len(table.names), len(all_names), listing(all_names))

    def _find_keys(self) -> None:
        options, table = self._options, self.table
        if pair := self._select("pair"):
            if len(set(pair)) != 2:
                raise refusal("{--pair} must name two columns, such as left,right")
            self._set("--pair", pair[0], kinds.FIRST)
            self._set("--pair", pair[1], kinds.SECOND)
        queries = [name for name, kind in table.kinds.items() if kind == kinds.QUERY]
        if options.query is not None:
            if len(queries := self._select("query")) > 1:
                raise refusal("{--query} names several columns; name one")
        elif not self.is_new or {*queries} & {*self._select("ignore")}:
            self.kinds |= {name: kinds.IGNORED for name in queries if name not in self.kinds}
            return
        for name in queries:
            self._set("--query", name, kinds.QUERY)
            contests.check_grouped(name, table.sample[name])

    def named(self, *wanted: str) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in wanted]

    def _select(self, argument: str) -> list[Any]:
        selectors = getattr(self._options, argument)
        return select(self.table, f"--{argument}", () if selectors is None else selectors)

    def _free(self) -> list[Any]:
        """The columns that might be a target."""
        table, unfit = self.table, (kinds.IGNORED, kinds.VECTOR, kinds.SPARSE, kinds.LIST)
        return [n for n in table.names if n not in self.kinds and table.kinds.get(n) not in unfit]

    def _find_result(self) -> None:
        columns, names = self.columns, [*dict.fromkeys(self._select("target"))]
        pair = self.named(kinds.FIRST) + self.named(kinds.SECOND)
        if len(names) > 3:
            raise refusal("{--target} names more columns than one for each side and for a draw")
        finder = ResultFinder(self.table, pair, self._free(), columns.missing)
        self.is_guess = not (names or columns.targets)
        names = finder.guess() if self.is_guess else finder.completed(names)
        for name in names:
            if name not in pair or (columns.targets and self.names[name] not in columns.targets):
                self._set("--target", name, kinds.WINNER)
        if not columns.targets:
            columns.results = [self.names.get(name, name) for name in names]
            self.kinds = dict.fromkeys(finder.giveaways(names), kinds.IGNORED) | self.kinds
        in_file = {feature: name for name, feature in self.names.items()}
        self.result = Result([in_file.get(n, n) for n in columns.targets], pair, columns.missing)

    def _follow_flags(self) -> None:
        if not self.named(kinds.FIRST) and (targets := self._select("target")):
            if len(targets) > 1:
                raise refusal("{--target} names several columns; for tags, use {--tags}")
            is_category = targets[0] in self._select("categorical")
            kind = kinds.CLASS if is_category else self._target_kind(targets[0])
            self._set("--target", targets[0], kind)
        for argument, kind in _ARGUMENTS.items():
            names = self._select(argument)
            if kind == kinds.RANK and len(names) == 1:
                kind = kinds.RANKING
            if kind == kinds.TAG and len(names) == 1:
                inferred = self._target_kind(names[0])
                kind = inferred if inferred in (kinds.TAG_LIST, kinds.MULTI_HOT) else kinds.TAG
            for name in names:
                if (kind, self.kinds.get(name)) != (kinds.CATEGORY, kinds.CLASS):
                    self._set(f"--{argument}", name, kind)

    def _set(self, given: str, name: Any, kind: str) -> None:
        if self.kinds.setdefault(name, kind) != kind:
            source = "the model has it" if name in self.names else "another flag gives it"
            conflict = f"{source} as {self.kinds[name]}"
        elif kind in kinds.TARGETS and name not in self.names and self.columns.targets:
            conflict = f"the model's target is {listing(self.columns.targets)}"
        else:
            return
        raise refusal("{} names {}, but {}", flag(given), shown(name), conflict)

    def _target_kind(self, name: Any) -> str:
        if self.named(kinds.QUERY):
            return kinds.GRADE
        cells, learned = self._known(name), self.kinds.get(name)
        if learned in (kinds.TAG_LIST, kinds.MULTI_HOT):
            return learned
        if nesting.holds_objects(cells):
            raise nesting.offer_paths(name, cells)
        # Among single labels, an empty list is no label yet.
        if not any(isinstance(cell, list) and cell for cell in cells):
            cells = [cell for cell in cells if cell != []] or cells
        is_listed = any(isinstance(c, list | dict) for c in cells) or self.columns.tag_separator
        if not is_listed and (learned in (kinds.CLASS, kinds.RANKING) or self._options.order):
            return learned or kinds.CLASS
        if lists := type_inference.as_lists(cells):
            return kinds.MULTI_HOT if target_inference.multi_hot_length(lists) else kinds.TAG_LIST
        if not is_listed and target_inference.are_rankings(cells):
            return kinds.RANKING
        is_declared = self.table.kinds.get(name) == kinds.CATEGORY
        joining = target_inference.find_joining(cells)
        if is_listed or (joining.is_clear and not is_declared):
            return kinds.TAG_LIST
        if joining.separator:
            template = "column {} is read as classes; if its cells are joined tags, pass {}"
            warn(template, shown(name), flag("--tag-separator", repr(joining.separator)))
        return kinds.CLASS

    def _find_target(self) -> None:
        if declared := self.table.declared_targets():
            for name, kind in declared.items():
                kind = self._target_kind(name) if kind == kinds.CLASS else kind
                self.kinds.setdefault(name, kind)
            if not self.named(*kinds.TARGETS):
                raise refusal("the flags leave no target; name one with {--target} or {--tags}")
            return
        if len(self.table.names) == 1:
            raise ValueError("there is one column only, where features and a target are needed")
        known, self.is_guess = {name: self._known(name) for name in self._free()}, True
        texts = {name: self._known(name) for name in self.named(kinds.TEXT)}
        tags, are_clear = target_inference.find_tag_columns(texts | known)
        ranks = target_inference.find_rank_columns(known)
        if (ranks or are_clear) and not self.named(kinds.QUERY):
            self.kinds |= dict.fromkeys(ranks or tags, kinds.RANK if ranks else kinds.TAG)
            return
        target = target_inference.choose_target(known)
        self.kinds[target] = self._target_kind(target)
        if target in tags and not self.named(kinds.QUERY):
            template = "the last {} columns are all 0 or 1; if they are tags, pass {}, and if {} is"
            given = flag("--tags", repr(f"{tags[0]}..{tags[-1]}"))
            warn(template + " the class, say so with {--target}", len(tags), given, shown(target))
        elif rivals := target_inference.rivals_of(target, known):
            template = "the target {} is a guess, as {} would do as well; pass {} or {}"
            flags = (flag("--target", repr(name)) for name in (target, rivals[0]))
            warn(template, shown(target), listing(rivals), *flags)

    def _check_present(self) -> None:
        columns, table = self.columns, self.table
        features = columns.named(*kinds.FEATURES)
        needed = ([] if columns.is_open else features) + columns.pair
        needed += columns.targets + columns.named(kinds.QUERY) if self.with_target else []
        present = set(self.names.values())
        # A row may leave some out, but a file that has none of them is another kind of file.
        if table.is_open and not columns.is_open and (sampled := set(map(folded, table.sample))):
            present -= set(features) if sampled.isdisjoint(map(folded, features)) else set()
        knows_none = not (table.is_open or present.intersection(features))
        if columns.is_open and knows_none and not self.with_target:
            raise ValueError(f"the model knows none of the columns {listing(table.names)}")
        if missing := [name for name in needed if name not in present]:
            template = "the model's columns {} are missing; found {}"
            raise refusal(template, listing(missing), listing(table.names))

    def _infer_the_rest(self) -> None:
        stated = self.table.kinds
        # A null object, or a list of objects, has the name that its members start with.
        objects = {path for n in self.columns.named(*kinds.FEATURES) for path in parents_of(n)}
        rare = _rare_keys(self.table)
        for name in self.table.names:
            if name in self.kinds or name in rare:
                continue
            if not (self.with_target or name in objects):
                self.kinds[name] = kinds.IGNORED
                continue
            cells = [] if stated.get(name) == kinds.IGNORED else self._known(name)
            self.kinds[name] = kind = stated.get(name) or type_inference.infer_kind(cells)
            # A model finds strings that are ids by itself.
            if kind == kinds.NUMBER and type_inference.looks_like_id(name, cells):
                warn("column {} looks like an id; leave it out with {--ignore}", repr(name))
            elif kind == kinds.CATEGORY and name not in stated:
                words = {str(cell) for cell in cells if not type_inference.is_number(cell)}
                self.doubtful |= {name: set(map(str, cells))} if 0 < len(words) <= 3 else {}

    def _settle_tags(self) -> str | None:
        """What stands between the tags in this file's cells, if they are not lists."""
        columns = self.columns
        for name in self.named(kinds.TAG_LIST, kinds.MULTI_HOT):
            lists = type_inference.as_lists(cells := self._known(name))
            if self.kinds[name] == kinds.MULTI_HOT:
                columns.tag_count = columns.tag_count or len(lists[0])
            elif not lists and (joining := target_inference.find_joining(cells)).is_clear:
                columns.tag_separator = columns.tag_separator or joining.separator
            is_printed = lists and not any(isinstance(cell, list) for cell in cells)
            return None if is_printed else columns.tag_separator
        return None

    def _untyped(self, kind: str) -> dict[Any, list[Any]]:
        """The formats that omit zeros have one way to write a number."""
        typed = self.table.kinds if self.table.omits_zeros else {}
        return {name: self._known(name) for name in self.named(kind) if name not in typed}

    def _settle_ranks(self) -> None:
        ranks = [self.table.sample[name] for name in self.named(kinds.RANK)]
        if not self.is_new or "0" in self.columns.missing:
            return
        if (is_unranked := target_inference.is_zero_unranked(ranks)) is None:
            warn("a rank of 0 is read as first place; if it means unranked, pass {--unknown:'0'}")
        self.columns.zero_is_unranked = bool(is_unranked)

    def _settle_structure(self) -> None:
        columns, order, classes = self.columns, self._options.order, self.named(kinds.CLASS)
        if order is not None:
            grades = Order(order).listed
            is_same = list(map(str, order)) == list(map(str, columns.order or ()))
            if not classes or not (self.is_new or is_same):
                raise refusal("{--order} is for one column of grades, and cannot change a model's")
            columns.order = columns.order or grades
        elif classes and self.is_new:
            columns.parents = self.table.declared_parents(classes[0])

    def _settle_ticks(self) -> None:
        """Where tag columns have only ticks and blanks, a blank is no unknown value."""
        missing, sample = self.columns.missing, self.table.sample
        if self.table.delimiter and not self.names and "NA" in self.columns.unknown:
            cells = {str(cell) for name in self.named(kinds.TAG) for cell in sample[name]}
            if "" in cells and {RELEVANCE.get(cell.lower()) for cell in cells - missing} == {True}:
                self.columns.unknown = missing - {""}
