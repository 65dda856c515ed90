"""The constants of the model. docs/method.md has the equations that they enter."""

from typing import NamedTuple


class Settings(NamedTuple):
    """One set serves every language, and transcripts as well as lattices.

    A name that ends in `_noisy` is what is added to its namesake as the input goes from clean to noisy.
    """

    # The prior over words: a Pitman-Yor process over a trigram model of spelling.
    concentration: float = 17.0  # in tokens; also the weight of each lower order of the spelling model
    discount: float = 0.2
    new_word_noisy: float = 0.12  # the chance of a new word
    flat_spelling: float = 0.1  # the share of new words that are spelled at random
    flat_spelling_noisy: float = 0.3
    new_phone: float = 0.3  # nats gained by each row of a new word
    new_phone_noisy: float = -0.45
    one_phone: float = 0.3  # the odds of a new word of one row
    one_column: float = 0.2  # and, in noisy input, of that or a unit of one column

    # The log odds of a junction between two words, from n-grams of the unsegmented stream.
    cue_start: float = 1.2  # for how much what follows sounds like the start of an utterance
    cue_surprisal: float = 0.5  # for how unexpected the next phone is
    cue_entropy: float = 1.5  # for how uncertain it was
    cue_bias: float = -4.1
    cue_fading: float = 4.0  # the cues' weight falls by this times the rate of errors
    word_penalty: float = 2.0  # nats against each word while learning, times that rate and the scale of the prices
    word_bonus: float = 0.3  # and for each word while segmenting, in noisy input

    # The prior over chunks, which takes the place of that over words for a listener of limited attention.
    familiar_tokens: float = 0.0  # so many double a chunk's weight; with 0 the prior is over words
    chunk_seconds: float = 0.75  # the mean duration that is expected at first
    chunk_shape: float = 4.0  # of its gamma density
    chunk_length_prior: float = 20.0  # the familiar tokens that it takes to outweigh that
    chunk_capacity: float = 500.0  # the tokens in memory at which every chunk's weight is halved

    # How words are misheard.
    substitution: float = 0.08  # in noisy input
    substitution_by_doubt: float = 0.3  # and more by this share of the lattices' own uncertainty
    column_prior: float = 14.0  # the tokens that it takes for a column's own counts to outweigh the confusions
    duration_prior: float = 20.0  # likewise for its chances of being repeated or skipped
    duration_range: float = 3.2  # which are at most this many times the average
    stress_prior: float = 10.0  # and for its stress to outweigh that of its phone

    # Forgetting. What was heard at row s weighs (s / t) to this power at row t.
    usage_forgetting: float = 10.0
    column_forgetting: float = 3.0

    # Births and deaths.
    birth: float = 0.025  # the posterior at which a new word becomes a unit
    least_share: float = 0.03  # and at which a token of a unit counts
    least_weight: float = 0.0  # a unit with less is not tried; it grows only by new words that are spelled so
    price: float = 12.0  # the nats that a unit must gain, in a vocabulary of 15 words
    column_price: float = 1.3  # and for each of its columns
    price_power: float = 1.5  # how the price falls as the vocabulary grows
    price_alone: float = 0.2  # the share of it that is asked of a word that stands between pauses, in clean input
    word_charge: float = 0.8  # nats forgiven to a rival parse for each further word that it needs
    most_word_charge: float = 1.5  # to which that rises with the vocabulary, in noisy input
    word_charge_clean: float = 1.8  # and in clean input, times the scale of the prices
    most_tokens: float = 20.0  # no more of a unit's tokens count towards its price
    grace: float = 8.0  # tokens that a unit is credited with before it is removed, if there is no buffer
    old_tokens: float = 0.1  # what those count that it no longer has as usage
    least_tokens: float = 3.0  # of a unit that is reported
