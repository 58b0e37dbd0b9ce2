"""Settling a table's columns, from the user's word, a model's, the file's, and its first rows."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from typing import Any

from lpc_stream.encoding.vocabulary.objects import parents_of
from lpc_stream.files import contests
from lpc_stream.files.cells.readers import RELEVANCE
from lpc_stream.files.errors import refusal, shown, warn
from lpc_stream.files.options import Options
from lpc_stream.files.results import ResultFinder
from lpc_stream.files.schema import format_inference, nesting, target_inference, type_inference
from lpc_stream.files.schema.columns import (
    CATEGORY,
    CLASS,
    FEATURES,
    FIRST,
    GRADE,
    IGNORED,
    KEYS,
    LIST,
    MULTI_HOT,
    NUMBER,
    QUERY,
    RANK,
    RANKING,
    SECOND,
    SPARSE,
    TAG,
    TAG_LIST,
    TARGETS,
    TEXT,
    TIME,
    VECTOR,
    WINNER,
    Columns,
)
from lpc_stream.files.schema.selectors import folded, listing, select
from lpc_stream.files.table import Table
from lpc_stream.messages import flag
from lpc_stream.preferences.orders import Order

_ARGUMENTS = {"tags": TAG, "ranks": RANK, "text": TEXT, "categorical": CATEGORY, "ignore": IGNORED}


class ColumnPlan:
    """The columns of one table. It raises ValueError if it cannot tell what they mean.

    With `learned`, it follows what a model was trained on. Without `with_target`, the targets and
    the columns that the model lacks are left unread.
    """

    def __init__(
        self, table: Table, options: Options, learned: Columns | None, with_target: bool
    ) -> None:
        self._table, self._options = table, options
        self.columns = columns = copy.deepcopy(learned) or Columns(is_open=table.is_open)
        columns.tag_separator = options.tag_separator or columns.tag_separator
        marks = [options.unknown] if isinstance(options.unknown, str) else options.unknown or ()
        columns.also_unknown = columns.also_unknown.union(filter(None, marks))
        columns.unknown = frozenset([""]) if "" in marks else columns.unknown
        self.is_guess = False
        self.nested = self._find_nested_target() if with_target else None
        # The model's name for each of the file's columns.
        self.names: dict[Any, Hashable] = self._match_names(learned) if learned else {}
        # By the file's names.
        self.kinds = {name: columns.kinds[feature] for name, feature in self.names.items()}
        # Columns that were taken for categories, with the few words that they had.
        self.doubtful: dict[Any, set[Any]] = {}
        self._find_keys(is_new=learned is None)
        self._follow_flags()
        if with_target and self.named(FIRST):
            self._find_result()
        if self.nested:
            # They would give the target away.
            self.kinds |= dict.fromkeys(self.nested.sources, IGNORED)
            self.kinds.setdefault(self.nested.name, TAG_LIST)
        if with_target and not (columns.targets or self.named(*TARGETS)):
            self._find_target()
        if learned:
            self._check_present(with_target)
        self._infer_the_rest(with_target)
        self.formats = self._infer_formats()
        self.tag_separator = self._settle_tags() if with_target else None
        columns.format = columns.format or table.format
        columns.delimiter, columns.decimal = table.delimiter, self.formats.notation.decimal
        columns.headers = columns.headers or [*table.headers]
        order = dict.fromkeys([*columns.kinds, *(self.names.get(n, n) for n in table.names)])
        kinds = columns.kinds | {self.names.get(n, n): kind for n, kind in self.kinds.items()}
        columns.kinds = {name: kinds[name] for name in order | kinds}
        if with_target:
            self._settle_ticks()
            self._settle_ranks(is_new=learned is None)
            self._settle_structure(is_new=learned is None)
        else:
            self.kinds |= dict.fromkeys(self.named(*TARGETS, QUERY), IGNORED)

    def _known(self, name: Any) -> list[Any]:
        cells, columns = self._table.sample[name], self.columns
        known = type_inference.known_cells(cells, columns.missing)
        if self._table.has_nulls and not any(map(type_inference.is_number, known)):
            return type_inference.known_cells(cells, columns.missing_names(has_nulls=True))
        return known

    def _find_nested_target(self) -> nesting.NestedTarget | None:
        options, table = self._options, self._table
        tags = [options.tags] if isinstance(options.tags, str | int) else [*options.tags]
        named = [options.target] * (options.target is not None) + tags + self.columns.targets
        is_free = not (named or options.ranks or options.pair or options.query is not None)
        if is_free and table.format in ("json", "jsonl", "parquet"):
            unwanted = self._select("ignore")
            names = [name for name in table.names if name not in unwanted]
            named = [target_inference.find_tag_object(names, table.sample)]
        return nesting.NestedTarget.find(table, named[0]) if len(set(named)) == 1 else None

    def _match_names(self, learned: Columns) -> dict[Any, Hashable]:
        table, all_names = self._table, list(learned.kinds)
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
            exact = {name for name in matched if name in learned.kinds}
            return {
                name: feature
                for name, feature in matched.items()
                if name == feature or feature not in exact
            }
        for names in (all_names, learned.named(*FEATURES, *KEYS, IGNORED)):
            if len(names) == len(table.names):
                return dict(zip(table.names, names, strict=True))
        if learned.is_open and is_numbered:
            return matched
        raise ValueError(
            f"there are {len(table.names)} columns, which cannot be matched by name with the "
            f"model's {len(all_names)}: {listing(all_names)}"
        )

    def _find_keys(self, is_new: bool) -> None:
        options, table = self._options, self._table
        if pair := self._select("pair"):
            if len(set(pair)) != 2:
                raise refusal("{--pair} must name two columns, such as left,right")
            self._set("--pair", pair[0], FIRST)
            self._set("--pair", pair[1], SECOND)
        queries = [name for name, kind in table.declared_kinds().items() if kind == QUERY]
        if options.query is not None:
            if len(queries := self._select("query")) > 1:
                raise refusal("{--query} names several columns; name one")
        elif not is_new or {*queries} & {*self._select("ignore")}:
            self.kinds |= {name: IGNORED for name in queries if name not in self.kinds}
            return
        for name in queries:
            self._set("--query", name, QUERY)
            contests.check_grouped(name, table.sample[name])

    def named(self, *kinds: str) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _select(self, argument: str) -> list[Any]:
        selectors = getattr(self._options, argument)
        return select(self._table, f"--{argument}", () if selectors is None else selectors)

    def _free(self) -> list[Any]:
        """The columns that might be a target."""
        stated = self._table.declared_kinds()
        fit = [n for n in self._table.names if stated.get(n) not in (IGNORED, VECTOR, SPARSE, LIST)]
        return [name for name in fit if name not in self.kinds]

    def _find_result(self) -> None:
        columns, names = self.columns, [*dict.fromkeys(self._select("target"))]
        pair = self.named(FIRST) + self.named(SECOND)
        if len(names) > 3:
            raise refusal("{--target} names more columns than one for each side and for a draw")
        finder = ResultFinder(self._table.sample, pair, self._free(), columns.missing)
        self.is_guess = not (names or columns.targets)
        names = finder.guess() if self.is_guess else finder.completed(names)
        for name in names:
            if name not in pair or (columns.targets and self.names[name] not in columns.targets):
                self._set("--target", name, WINNER)
        if not columns.targets:
            columns.results = [self.names.get(name, name) for name in names]
            self.kinds = dict.fromkeys(finder.giveaways(names), IGNORED) | self.kinds

    def _follow_flags(self) -> None:
        if not self.named(FIRST) and (targets := self._select("target")):
            if len(targets) > 1:
                raise refusal("{--target} names several columns; for tags, use {--tags}")
            is_category = targets[0] in self._select("categorical")
            self._set(
                "--target", targets[0], CLASS if is_category else self._target_kind(targets[0])
            )
        for argument, kind in _ARGUMENTS.items():
            names = self._select(argument)
            if kind == RANK and len(names) == 1:
                kind = RANKING
            if kind == TAG and len(names) == 1:
                inferred = self._target_kind(names[0])
                kind = inferred if inferred in (TAG_LIST, MULTI_HOT) else TAG
            for name in names:
                if (kind, self.kinds.get(name)) != (CATEGORY, CLASS):
                    self._set(f"--{argument}", name, kind)

    def _set(self, given: str, name: Any, kind: str) -> None:
        if self.kinds.setdefault(name, kind) != kind:
            source = "the model has it" if name in self.names else "another flag gives it"
            conflict = f"{source} as {self.kinds[name]}"
        elif kind in TARGETS and name not in self.names and self.columns.targets:
            conflict = f"the model's target is {listing(self.columns.targets)}"
        else:
            return
        raise refusal("{} names {}, but {}", flag(given), shown(name), conflict)

    def _target_kind(self, name: Any) -> str:
        if self.named(QUERY):
            return GRADE
        cells, learned = self._known(name), self.kinds.get(name)
        if learned in (TAG_LIST, MULTI_HOT):
            return learned
        if nesting.holds_objects(cells):
            raise nesting.offer_paths(name, cells)
        # Among single labels, an empty list is no label yet.
        if not any(isinstance(cell, list) and cell for cell in cells):
            cells = [cell for cell in cells if cell != []] or cells
        is_listed = any(isinstance(c, list | dict) for c in cells) or self.columns.tag_separator
        if not is_listed and (learned in (CLASS, RANKING) or self._options.order):
            return learned or CLASS
        if lists := type_inference.as_lists(cells):
            return MULTI_HOT if target_inference.multi_hot_length(lists) else TAG_LIST
        if not is_listed and target_inference.are_rankings(cells):
            return RANKING
        is_declared = self._table.declared_kinds().get(name) == CATEGORY
        joining = target_inference.find_joining(cells)
        if is_listed or (joining.is_clear and not is_declared):
            return TAG_LIST
        if joining.separator:
            warn(
                "column {} is read as classes; if its cells are joined tags, pass {}",
                shown(name),
                flag("--tag-separator", repr(joining.separator)),
            )
        return CLASS

    def _find_target(self) -> None:
        if declared := self._table.declared_targets():
            for name, kind in declared.items():
                self.kinds.setdefault(name, self._target_kind(name) if kind == CLASS else kind)
            if not self.named(*TARGETS):
                raise refusal("the flags leave no target; name one with {--target} or {--tags}")
            return
        if len(self._table.names) == 1:
            raise ValueError("there is one column only, where features and a target are needed")
        known, self.is_guess = {name: self._known(name) for name in self._free()}, True
        texts = {name: self._known(name) for name in self.named(TEXT)}
        tags, are_clear = target_inference.find_tag_columns(texts | known)
        ranks = target_inference.find_rank_columns(known)
        if (ranks or are_clear) and not self.named(QUERY):
            self.kinds |= dict.fromkeys(ranks or tags, RANK if ranks else TAG)
            return
        target = target_inference.choose_target(known)
        self.kinds[target] = self._target_kind(target)
        if target in tags and not self.named(QUERY):
            template = (
                "the last {} columns are all 0 or 1; if they are tags, pass {}, and if {} is "
            )
            given = flag("--tags", repr(f"{tags[0]}..{tags[-1]}"))
            warn(template + "the class, say so with {--target}", len(tags), given, shown(target))
        elif rivals := target_inference.rivals_of(target, known):
            template = "the target {} is a guess, as {} would do as well; pass {} or {}"
            flags = (flag("--target", repr(name)) for name in (target, rivals[0]))
            warn(template, shown(target), listing(rivals), *flags)

    def _check_present(self, with_target: bool) -> None:
        columns, table = self.columns, self._table
        features = columns.named(*FEATURES)
        needed = ([] if columns.is_open else features) + columns.pair
        needed += columns.targets + columns.named(QUERY) if with_target else []
        present = set(self.names.values())
        if table.is_open and not columns.is_open:
            # A row may leave some out, but a file that has none of them is another kind of file.
            sampled = set(map(folded, table.sample))
            present -= (
                set(features) if sampled and sampled.isdisjoint(map(folded, features)) else set()
            )
        if not (with_target or table.is_open or present.intersection(features)) and columns.is_open:
            raise ValueError(f"the model knows none of the columns {listing(table.names)}")
        if missing := [name for name in needed if name not in present]:
            raise ValueError(
                f"the model's columns {listing(missing)} are missing; found "
                f"{listing(self._table.names)}"
            )

    def _infer_the_rest(self, with_target: bool) -> None:
        stated = self._table.declared_kinds()
        # A null object, or a list of objects, has the name that its members start with.
        objects = {path for name in self.columns.named(*FEATURES) for path in parents_of(name)}
        for name in self._table.names:
            if name in self.kinds:
                continue
            if not (with_target or name in objects):
                self.kinds[name] = IGNORED
                continue
            cells = [] if stated.get(name) == IGNORED else self._known(name)
            self.kinds[name] = kind = stated.get(name) or type_inference.infer_kind(cells)
            # A model finds strings that are ids by itself.
            if kind == NUMBER and type_inference.looks_like_id(name, cells):
                remedy = "leave it out with {--ignore}"
                warn("column {} looks like an id; " + remedy, repr(name))
            elif kind == CATEGORY and name not in stated:
                words = {str(cell) for cell in cells if not type_inference.is_number(cell)}
                self.doubtful |= {name: set(map(str, cells))} if 0 < len(words) <= 3 else {}

    def _settle_tags(self) -> str | None:
        """What stands between the tags in this file's cells, if they are not lists."""
        columns = self.columns
        for name in self.named(TAG_LIST, MULTI_HOT):
            lists = type_inference.as_lists(cells := self._known(name))
            if self.kinds[name] == MULTI_HOT:
                columns.tag_count = columns.tag_count or len(lists[0])
            elif not lists and (joining := target_inference.find_joining(cells)).is_clear:
                columns.tag_separator = columns.tag_separator or joining.separator
            is_printed = lists and not any(isinstance(cell, list) for cell in cells)
            return None if is_printed else columns.tag_separator
        return None

    def _infer_formats(self) -> format_inference.Formats:
        def known(kind: str) -> dict[Any, list[Any]]:
            return {name: self._known(name) for name in self.named(kind) if name not in typed}

        table = self._table
        # These formats have one way to write a number.
        typed = table.declared_kinds() if table.omits_zeros else {}
        return format_inference.Formats(
            known(NUMBER), known(TIME), self._options, table.delimiter, self.columns, self.names
        )

    def _settle_ranks(self, is_new: bool) -> None:
        ranks = [self._table.sample[name] for name in self.named(RANK)]
        if not is_new or "0" in self.columns.missing:
            return
        if (is_unranked := target_inference.is_zero_unranked(ranks)) is None:
            warn("a rank of 0 is read as first place; if it means unranked, pass {--unknown:'0'}")
        self.columns.zero_is_unranked = bool(is_unranked)

    def _settle_structure(self, is_new: bool) -> None:
        columns, order = self.columns, self._options.order
        classes = self.named(CLASS)
        if order is not None:
            grades = Order(order).listed
            if not classes or not (
                is_new or list(map(str, order)) == list(map(str, columns.order or ()))
            ):
                raise refusal("{--order} is for one column of grades, and cannot change a model's")
            columns.order = columns.order or grades
        elif classes and is_new:
            columns.parents = self._table.declared_parents(classes[0])

    def _settle_ticks(self) -> None:
        """Where tag columns have only ticks and blanks, a blank is no unknown value."""
        missing, sample = self.columns.missing, self._table.sample
        if self._table.delimiter and not self.names and "NA" in self.columns.unknown:
            cells = {str(cell) for name in self.named(TAG) for cell in sample[name]}
            if "" in cells and {RELEVANCE.get(cell.lower()) for cell in cells - missing} == {True}:
                self.columns.unknown = missing - {""}
