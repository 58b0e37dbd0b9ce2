"""Stores a small model of each kind that has none yet, with what it answers."""

import json
import pickle
from pathlib import Path

from river import preprocessing

from lpc_stream import Features, ObjectRanker, PairwiseClassifier, learners, save
from tests.support import CLASSES, MODELS, TAGS, questions, table, train

FOLDER = Path(__file__).with_name("stored")
OTHERS = {
    "classes-logistic": (CLASSES, learners.Logistic()),
    "classes-rate": (CLASSES, learners.AROW("tied", forgetting=0.01)),
    "tags-tied": (TAGS, learners.AROW("tied")),
}


def file_name(kind):
    return "-".join("".join(c if c.isalnum() else " " for c in kind.lower()).split())


KINDS = {file_name(kind): model for kind, model in (MODELS | OTHERS).items()}


def answers(model, xs):
    if isinstance(model, ObjectRanker):
        return list(model.score_one(dict(enumerate(xs))).values())
    return getattr(model, f"{questions(model)[-1]}_many")(xs).tolist()


def main():
    numbers, ys = table(rows=260, labels=3, features=2)
    xs = [
        {"a": x[0], "b": x[1], "note": f"w{y + n % 2}"}
        for n, (x, y) in enumerate(zip(numbers, ys, strict=True))
    ]
    features, models = Features(text=["note"]), {}
    for name, (task, learner) in KINDS.items():
        # The defaults are stored while they still hold their first examples.
        rows = 20 if learner is None else 260
        models[name] = train(
            task.estimator(learner, features=features), xs[:rows], task.targets(ys)[:rows]
        )
    models["objects"] = train(ObjectRanker(), [dict(enumerate(xs[:3]))], [[2, 0, 1]])
    FOLDER.mkdir(exist_ok=True)
    for name, model in models.items():
        if not (path := FOLDER / f"{name}.lpc").exists():
            save(model, path)
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model))
            path.with_suffix(".json").write_text(
                json.dumps({"xs": xs[:3], "answers": answers(model, xs[:3])})
            )
    if not (path := FOLDER / "pipeline.pickle").exists():
        pipeline = train(preprocessing.StandardScaler() | PairwiseClassifier(), numbers, ys)
        path.write_bytes(
            pickle.dumps((pipeline, numbers[0], pipeline.predict_proba_one(numbers[0])))
        )


if __name__ == "__main__":
    main()
