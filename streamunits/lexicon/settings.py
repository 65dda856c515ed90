"""The constants of the model. docs/method.md has the equations that they enter."""

from typing import NamedTuple


class Settings(NamedTuple):
    """The model's hyperparameters. One set serves every language, and transcripts as well as lattices.

    A field that ends in `_noisy` is multiplied by the noise, from 0 to 1, and added to the quantity that it names.
    """

    # The prior over words: a Pitman-Yor process over a trigram model of spelling.
    concentration: float = 17.0  # in tokens; also the weight of each lower order of the spelling model
    discount: float = 0.2
    new_word_noisy: float = 0.12  # is added to the probability of a new word
    flat_spelling: float = 0.1  # the weight of a unigram model of phones, mixed into the spelling model
    flat_spelling_noisy: float = 0.3
    new_phone: float = 0.3  # nats gained by each row of a new word
    new_phone_noisy: float = -0.45
    one_phone: float = 0.3  # the odds of a new word of one row
    one_column: float = 0.2  # in noisy input, a further factor on that and on a unit of one column

    # The log odds of a junction between two words, from n-grams of the unsegmented stream.
    cue_start: float = 1.2  # the weight of how much what follows sounds like the start of an utterance
    cue_surprisal: float = 0.5  # the weight of the next phone's surprisal
    cue_entropy: float = 1.5  # the weight of the entropy of the next phone (the branching entropy)
    cue_bias: float = -4.1
    cue_fading: float = 4.0  # the cues' weight falls by this times the rate of errors
    word_penalty: float = 2.0  # the word insertion penalty in learning, times the error rate and the price scale
    word_bonus: float = 0.3  # the nats added for each word when segmenting noisy input

    # The prior over chunks, which takes the place of that over words for a listener of limited attention.
    familiar_tokens: float = 0.0  # this many tokens double a chunk's weight; 0 selects the prior over words
    chunk_seconds: float = 0.75  # the mean duration that is expected at first
    chunk_shape: float = 4.0  # the shape of the gamma density of durations
    chunk_length_prior: float = 20.0  # the weight of that density, in tokens of familiar chunks
    chunk_capacity: float = 500.0  # the tokens in memory at which every chunk's weight is halved

    # How words are misheard.
    substitution: float = 0.08  # the probability of a substitution in noisy input
    substitution_by_doubt: float = 0.3  # that probability also grows by this times the posterior uncertainty
    column_prior: float = 14.0  # the weight of the confusion matrix in smoothing a column, in tokens
    duration_prior: float = 20.0  # the weight of the average rates in smoothing a column's repeats and skips
    duration_range: float = 3.2  # a column's rates of repeats and skips are at most this times the average
    stress_prior: float = 10.0  # the weight of a phone's usual stress in smoothing a column's stress

    # Forgetting. What was heard at row s weighs (s / t) to this power at row t.
    usage_forgetting: float = 10.0
    column_forgetting: float = 3.0

    # Adding and removing units.
    birth: float = 0.025  # the posterior at which a new word becomes a unit
    least_share: float = 0.03  # the posterior at which a token of a unit is counted
    least_weight: float = 0.0  # a unit with a lower prior is not searched, and grows only through identical new words
    price: float = 12.0  # the nats that a unit must gain, in a vocabulary of 15 words
    column_price: float = 1.3  # the further nats that it must gain for each of its columns
    price_power: float = 1.5  # how the price falls as the vocabulary grows
    price_alone: float = 0.2  # the fraction of the price that applies to an isolated word, in clean input
    word_charge: float = 0.8  # the nats deducted from a unit's gain for each extra word that would replace it
    most_word_charge: float = 1.5  # in noisy input the charge rises with the vocabulary, up to this
    word_charge_clean: float = 1.8  # the charge in clean input, which is multiplied by the scale of the prices
    most_tokens: float = 20.0  # at most this many of a unit's tokens count in its margin
    grace: float = 8.0  # the extra tokens credited to a unit in deciding its removal, if the buffer is empty
    old_tokens: float = 0.1  # the weight of a unit's total tokens, which are added to its usage in its margin
    least_tokens: float = 3.0  # the fewest tokens that a reported unit may have
