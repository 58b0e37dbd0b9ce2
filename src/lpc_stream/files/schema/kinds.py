"""The kinds of column. Stored models hold these names."""

NUMBER, CATEGORY, TEXT, VECTOR, IGNORED = "number", "category", "text", "vector", "ignored"
# The model reads these as it would in a dict: times and durations; and other lists than vectors.
TIME, LIST, SPARSE = "time", "list", "sparse vector"
CLASS, TAG, TAG_LIST, MULTI_HOT = "class", "tag", "tag list", "multi-hot"
RANK, RANKING = "rank", "ranking"
FEATURES = (NUMBER, CATEGORY, TEXT, VECTOR, TIME, LIST, SPARSE)
# The arguments of `Features`, and of `read`, that declare a kind.
OF_FEATURES = {"text": TEXT, "categorical": CATEGORY, "ignore": IGNORED}
# The two names of a duel, and its result; and a candidate's query, and its grade.
FIRST, SECOND, WINNER = "first of a pair", "second of a pair", "winner"
QUERY, GRADE = "query", "grade"
IN_ONE_CELL = (CLASS, TAG_LIST, MULTI_HOT, RANKING, GRADE)
ONE_PER_LABEL = (TAG, RANK)
TARGETS = (*IN_ONE_CELL, *ONE_PER_LABEL, WINNER)
# They say what a row is about.
KEYS = (FIRST, SECOND, QUERY)
TASKS = {
    **dict.fromkeys((TAG, TAG_LIST, MULTI_HOT), "tagging"),
    **dict.fromkeys((RANK, RANKING), "label ranking"),
    WINNER: "duels",
    GRADE: "object ranking",
}
