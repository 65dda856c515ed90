"""The unigram segmenter (Venkataraman 2001)."""

import math
from collections import Counter

from streamunits.baselines.segmenter import Parts, Segmenter, joined
from streamunits.baselines.word_list import Phones, TrieNode

_NO_NUCLEUS = -1e3  # the log penalty for a word with no nucleus; it is finite, since an utterance may have none
_NO_START = (-math.inf, 0)


class Unigram(Segmenter):
    """Gives each utterance its most probable segmentation under a unigram model, and then counts those words.

    A new word's probability is that of meeting a new word, times that of its phones and its end, as estimated from the
    known words. If `nuclei` are given, every word must contain one of them.
    """

    def __init__(self, nuclei: list[str] | None = None, temperature: float = 1.0, least_count: int = 2) -> None:
        super().__init__(None, least_count, temperature)
        self.nuclei = frozenset(nuclei or ())
        self._phones: Counter[str] = Counter()  # in the lexicon, with "" for the end of a word
        self._n_tokens = 0

    def _learn(self, parts: Parts) -> None:
        for word in self._words(parts):
            if word not in self._lexicon.entries:
                self._phones.update([*word, ""])
            self._lexicon.add(word)
            self._n_tokens += 1

    def _score(self, parts: Parts) -> float:
        return self._viterbi(joined(parts))[-1][0]

    def _boundaries(self, parts: Parts) -> list[int]:
        best, boundaries = self._viterbi(joined(parts)), [len(parts)]
        while boundaries[-1]:
            boundaries.append(best[boundaries[-1]][1])
        return boundaries[::-1]

    def _viterbi(self, phones: Phones) -> list[tuple[float, int]]:
        """Return, for each prefix, the log probability of its best segmentation and the start of its last word.

        Each start is followed through the trie for as long as it might begin a known word. After that it can begin only
        a new word, and each further phone costs all such starts the same. Only the best of them is kept, so the time is
        linear.
        """
        n_types = len(self._lexicon.entries)
        total, n_phones = n_types + self._n_tokens + 1, self._phones.total() + len({*self._phones, *phones, ""})
        ending = (self._phones[""] + 1) / n_phones
        log_new = math.log((n_types + 1) / total * ending / (1 - ending))
        best = [(0.0, 0)]
        log_spelling, last_nucleus = 0.0, -1  # of the phones so far
        # A start's lead is the score of a new word from there, less `log_spelling`.
        following: list[tuple[float, int, TrieNode]] = []
        with_nucleus = without_nucleus = _NO_START  # the best lead and start, of those that have left the trie
        for place, phone in enumerate(phones):
            earlier, following = [*following, (best[place][0] + log_new - log_spelling, place, self._lexicon.trie)], []
            log_spelling += math.log((self._phones[phone] + 1) / n_phones)
            if not self.nuclei or phone in self.nuclei:
                last_nucleus, with_nucleus, without_nucleus = place, max(with_nucleus, without_nucleus), _NO_START
            options = []
            for lead, start, node in earlier:
                if child := node.children.get(phone):
                    following.append((lead, start, child))
                    known = child.entry
                    score = best[start][0] + math.log(known.count / total) if known else lead + log_spelling
                    options.append((score + _NO_NUCLEUS * (start > last_nucleus), start))
                elif start > last_nucleus:
                    without_nucleus = max(without_nucleus, (lead, start))
                else:
                    with_nucleus = max(with_nucleus, (lead, start))
            options.append((with_nucleus[0] + log_spelling, with_nucleus[1]))
            options.append((without_nucleus[0] + log_spelling + _NO_NUCLEUS, without_nucleus[1]))
            best.append(max(options))
        return best
