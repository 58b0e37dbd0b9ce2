"""The kinds of column. Stored models hold these names."""

NUMBER, CATEGORY, TEXT, VECTOR, IGNORED = "number", "category", "text", "vector", "ignored"
CLASS, TAG, TAG_LIST, MULTI_HOT = "class", "tag", "tag list", "multi-hot"
RANK, RANKING = "rank", "ranking"
FEATURES = (NUMBER, CATEGORY, TEXT, VECTOR)
TARGETS = (CLASS, TAG, TAG_LIST, MULTI_HOT, RANK, RANKING)
