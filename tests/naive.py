"""Slow, obvious twins of the kernels, in float64."""

import collections
import itertools
import unicodedata

import numpy as np
import regex


class Perceptron:
    def __init__(self, size, averaged=False):
        self.w, self.averaged, self.history = np.zeros(size), averaged, []

    def margin(self, x):
        if self.averaged and self.history:
            return np.mean(self.history, axis=0) @ x
        return self.w @ x

    def learn(self, x, sign, weight):
        if sign * (self.w @ x) <= 0:
            self.w = self.w + weight * sign * x
        self.history.append(self.w)


class AROW:
    """`full` is how many leading features have a covariance; the others have a variance."""

    def __init__(self, size, full, rho=1.0):
        self.w, self.sigma, self.rho = np.zeros(size), np.eye(size), rho
        self.kept = np.eye(size, dtype=bool)
        self.kept[:full, :full] = True

    def margin(self, x):
        return self.w @ x

    def learn(self, x, sign, weight):
        if (loss := 1 - sign * (self.w @ x)) > 0:
            v = self.sigma @ x
            beta = 1 / (x @ v + self.rho / weight)
            self.w = self.w + sign * loss * beta * v
            self.sigma = self.sigma - beta * np.outer(v, v) * self.kept


class ForgetfulAROW(AROW):
    """A sparse feature forgets only when it is present."""

    def __init__(self, size, full, dense, rate):
        super().__init__(size, full)
        self.dense, self.rate = dense, rate

    def learn(self, x, sign, weight):
        if sign * (self.w @ x) < 1:
            for i in range(len(x)):
                if i < self.dense or x[i]:
                    self.sigma[i, i] = min(self.sigma[i, i] + self.rate, 1)
        super().learn(x, sign, weight)


class Logistic(AROW):
    def __init__(self, size, full, regularization):
        super().__init__(size, full)
        self.sigma /= regularization

    def learn(self, x, sign, weight):
        if (margin := sign * (self.w @ x)) < 9:
            v = self.sigma @ x
            kappa = (1 + np.pi / 8 * (x @ v)) ** -0.5
            p = 1 / (1 + np.exp(-max(kappa * margin, -9)))
            shrink = kappa**2 * p * (1 - p)
            repeats = weight / (1 + (weight - 1) * shrink * (x @ v))
            self.w = self.w + repeats * sign * kappa * (1 - p) * v
            self.sigma = self.sigma - repeats * shrink * np.outer(v, v) * self.kept


class AllPairs:
    """Knows every label from the start, so it needs no spare."""

    def __init__(self, labels, new_model):
        self.models = {pair: new_model() for pair in itertools.combinations(range(labels), 2)}

    def margin(self, x, a, b):
        return self.models[a, b].margin(x) if a < b else -self.models[b, a].margin(x)

    def learn(self, x, y, weight):
        for (a, b), model in self.models.items():
            if y in (a, b):
                model.learn(x, 1 if y == a else -1, weight)


class TiedAROW:
    """The last of `u` is the spare label."""

    def __init__(self, size, rho=1.0):
        self.u, self.sigma, self.rho = [np.zeros(size)], [np.ones(size)], rho

    def margin(self, x, a, b):
        return (self.u[a] - self.u[b]) @ x

    def learn(self, x, y, weight):
        u, sigma = self.u, self.sigma
        if y == len(u) - 1:
            u.append(u[-1].copy())
            sigma.append(sigma[-1].copy())
        rivals = sorted((r for r in range(len(u)) if r != y), key=lambda r: -(u[r] @ x))
        for rival in rivals[:10]:
            if (loss := 1 - self.margin(x, y, rival)) > 0:
                beta = 1 / ((sigma[y] + sigma[rival]) @ x**2 + self.rho / weight)
                for label, sign in ((y, 1), (rival, -1)):
                    u[label] += sign * loss * beta * sigma[label] * x
                    sigma[label] -= beta * (sigma[label] * x) ** 2


def ranking(margins, weighted):
    """Every pair votes, in units of 2⁻³⁰. A tie goes to the lower index."""
    lost = [0] * len(margins)
    for a, b in itertools.permutations(range(len(margins)), 2):
        upset = round(2**30 / (1 + np.exp(abs(margins[a][b])))) if weighted else 0
        lost[a] += upset if margins[a][b] > 0 else 2**30 - upset if margins[a][b] < 0 else 2**29
    return sorted(range(len(margins)), key=lost.__getitem__)


def wu(preferences):
    """The constrained least squares problem, as one linear system."""
    size = len(preferences)
    r = np.clip(preferences, 1e-7, 1 - 1e-7) * (1 - np.eye(size))
    system = np.ones((size + 1, size + 1))
    system[:size, :size] = np.diag((r**2).sum(axis=0)) - r * r.T
    system[size, size] = 0
    return np.linalg.solve(system, np.eye(size + 1)[size])[:size]


def words(text):
    def has(character, *properties):
        return any(regex.match(rf"\p{{{each}}}", character) for each in properties)

    found, last = [], None
    for c in unicodedata.normalize("NFKC", text).casefold():
        if has(c, "Default_Ignorable_Code_Point", "Emoji_Modifier") and c != "\u200b":
            continue
        is_unspaced = has(c, "Han", "lb=ID", "lb=CJ", "lb=SA") and has(c, "L", "Nl")
        if has(c, "M"):
            joins, kind = last in ("run", "alone"), "alone" if last == "alone" else "run"
        elif has(c, "Regional_Indicator"):
            joins, kind = last == "flag", "flags" if last == "flag" else "flag"
        elif c in "+#":
            joins = last in ("run", "suffix")
            kind = "suffix" if joins else None
        elif is_unspaced or c in "?!¿¡؟" or has(c, "Sc", "Extended_Pictographic"):
            joins, kind = False, "alone"
        else:
            kind = "run" if has(c, "L", "N") or c == "_" else None
            joins = last == kind == "run"
        if joins:
            found[-1] += c
        elif kind:
            found.append(c)
        last = kind
    return found


def terms(text):
    """The counts of a text's words, pairs and pieces."""
    own = words(text)
    pairs = [f"{before} {word}" for before, word in itertools.pairwise(["", *own])]
    pieces = [f" {w} "[n : n + 4] for w in own if len(w) <= 32 for n in range(len(w) - 1)]
    blocks = (own, pairs, pieces) if len(own) < 48 else (own, [], [])
    return [collections.Counter(block) for block in blocks]


def text_weights(text, earlier):
    """A dict for each block, with the terms that no earlier text had."""
    seen, blocks = [terms(each) for each in earlier], []
    fading = np.clip((48 - len(words(text))) / 24, 0, 1)
    for block, (counts, length) in enumerate(
        zip(terms(text), (1, 0.7 * fading, fading), strict=True)
    ):
        rarity = {t: (len(seen) + 20) / (1 + sum(t in s[block] for s in seen)) for t in counts}
        values = {t: (1 + np.log(n)) * (np.log(rarity[t]) + 0.3) for t, n in counts.items()}
        norm = np.linalg.norm(list(values.values()))
        blocks.append({term: length * value / norm for term, value in values.items()})
    whole = np.linalg.norm([value for block in blocks for value in block.values()])
    return [{term: value / whole for term, value in block.items()} for block in blocks]
