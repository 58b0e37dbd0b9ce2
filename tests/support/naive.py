"""Slow, obvious twins of the kernels, in float64."""

import collections
import itertools
import unicodedata

import numpy as np
import regex

from lpc_stream.encoding.scaling.sightings import bit_of
from lpc_stream.encoding.text.digests import digests_of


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
        self.full_loss, self.wins, self.is_mixed = 0.6 if full else 1.0, [], False

    def margin(self, x):
        return self.w @ x

    def count_example(self, sign, weight):
        runs = [sum(w for _, w in run) for _, run in itertools.groupby(self.wins, lambda w: w[0])]
        if not self.is_mixed and len(runs) > 1 and sign != self.wins[-1][0] and runs[-1] < 16:
            self.is_mixed = True
            self.sigma = np.eye(len(self.w)) if sum(runs) >= 64 else self.sigma
        self.wins.append((sign, weight))

    def loosen(self, x):
        pass

    def learn(self, x, sign, weight):
        self.count_example(sign, weight)
        if (loss := 1 - sign * (self.w @ x)) > 0.1 * self.is_mixed:
            self.loosen(x)
            v, share = self.sigma @ x, min(1, loss / self.full_loss) if self.is_mixed else 1
            self.w = self.w + sign * loss * v / (x @ v + self.rho / weight)
            beta = 1 / (x @ v + self.rho / weight / share)
            self.sigma = self.sigma - beta * np.outer(v, v) * self.kept


class ForgetfulAROW(AROW):
    """A sparse feature forgets only when it is present."""

    def __init__(self, size, full, dense, rate):
        super().__init__(size, full)
        self.dense, self.rate = dense, rate

    def loosen(self, x):
        for i in range(len(x)):
            if i < self.dense or x[i]:
                self.sigma[i, i] = min(self.sigma[i, i] + self.rate, 1)


class TagAROW:
    def __init__(self, is_dense):
        self.w, self.sigma = np.zeros(len(is_dense)), np.ones(len(is_dense))
        self.full_losses = np.where(is_dense, 0.3, 0.03)

    def margin(self, x):
        return self.w @ x

    def learn(self, x, sign, weight):
        if (loss := 1 - sign * (self.w @ x)) > 0:
            v, shares = self.sigma * x, np.minimum(1, loss / self.full_losses)
            self.w = self.w + sign * loss * v / (x @ v + 1 / weight)
            self.sigma = self.sigma - v**2 / (x @ v + 0.7 / weight / shares)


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

    def __init__(self, size, dense, rho=1.0):
        self.u, self.sigma, self.rho = [np.zeros(size)], [np.ones(size)], rho
        self.full_losses = np.where(np.arange(size) < dense, 0.3, 0.03)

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
                spread, noise = (sigma[y] + sigma[rival]) @ x**2, self.rho / weight
                betas = 1 / (spread + noise / np.minimum(1, loss / self.full_losses))
                for label, sign in ((y, 1), (rival, -1)):
                    u[label] += sign * loss * sigma[label] * x / (spread + noise / 0.7)
                    sigma[label] -= betas * (sigma[label] * x) ** 2


def ranking(margins, weighted):
    """Every pair votes, in units of 2⁻³⁰. A tie goes to the lower index."""
    lost = [0] * len(margins)
    for a, b in itertools.permutations(range(len(margins)), 2):
        upset = round(2**30 / (1 + np.exp(abs(margins[a][b])))) if weighted else 0
        lost[a] += upset if margins[a][b] > 0 else 2**30 - upset if margins[a][b] < 0 else 2**29
    return sorted(range(len(margins)), key=lost.__getitem__)


def standings(pair_counts, logits):
    """Weighted least squares of sᵢ − sⱼ on the log-odds, with a slight pull to zero."""
    size = len(pair_counts)
    rows, targets = list(0.1 * np.eye(size)), [0] * size
    for a, b in itertools.combinations(range(size), 2):
        root = np.sqrt(min(pair_counts[a][b], 32))
        rows.append(root * (np.eye(size)[a] - np.eye(size)[b]))
        targets.append(root * np.clip(logits[a][b], -16, 16))
    return np.linalg.lstsq(np.array(rows), np.array(targets), rcond=None)[0]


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


def term_uses(texts):
    """For each block, how many texts had each term since it entered. No word has a digit."""
    uses, bits = [collections.Counter() for _ in range(3)], collections.defaultdict(set)
    for text in texts:
        with np.errstate(over="ignore"):
            bit, (counts, pairs, pieces) = bit_of(sum(digests_of(words(text)))), terms(text)
        recurred = {word for word in counts if bits[word] - {bit} or len(bits[word]) > 1}
        due = {f" {word} "[n : n + 4] for word in recurred for n in range(len(word) - 1)}
        uses[0].update(counts.keys())
        uses[2].update([piece for piece in pieces if piece in due or piece in uses[2]])
        for pair in pairs:
            if recurred.issuperset(pair.split()):
                bits[pair].add(bit)
            if len(bits[pair]) > 1:
                uses[1][pair] += 1
        for word in counts:
            bits[word].add(bit)
    return uses


def text_weights(text, earlier):
    """A dict for each block, with the words that no earlier text had."""
    seen, blocks = term_uses(earlier), []
    fading = np.clip((48 - len(words(text))) / 24, 0, 1)
    for block, (counts, length) in enumerate(
        zip(terms(text), (1, 0.7 * fading, fading), strict=True)
    ):
        known = [t for t in counts if t in seen[block] or not block]
        rarity = {t: (len(earlier) + 20) / (1 + seen[block][t]) for t in known}
        values = {t: (1 + np.log(counts[t])) * (np.log(r) + 0.3) for t, r in rarity.items()}
        norm = np.linalg.norm(list(values.values()))
        blocks.append({term: length * value / norm for term, value in values.items()})
    whole = np.linalg.norm([value for block in blocks for value in block.values()])
    return [{term: value / whole for term, value in block.items()} for block in blocks]
