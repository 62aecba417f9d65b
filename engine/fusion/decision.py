"""From log-likelihood ratios to a name, or to "unknown"."""

from statistics import median_low
from typing import Literal

import numpy as np

from engine.arrays import Floats
from engine.fusion.calibration import Calibration

Reason = Literal["below_threshold", "ambiguous", "empty_gallery"]

_TOO_CLOSE = 2.0  # odds of about 7 to 1
_RESCORING_REACH = 0.5  # S1 … S8 seldom move a score further
_WITNESSES = 5
_CROWDING_ALLOWED = 1.5  # runners-up vary this much by chance


def threshold_for(
    scores: Floats, n_speakers: int, false_accept_rate: float, calibration: Calibration
) -> float:
    """The calibrated threshold, raised when the runners-up outscore the background's strangers.

    `scores` are the best in a gallery of `n_speakers`. All but one of them belong to other people, so they
    show when a language, a line or a room makes everyone sound alike.
    """
    threshold = calibration.threshold(n_speakers, false_accept_rate)
    runners_up = np.sort(scores)[::-1][1 : 1 + _WITNESSES]
    if len(runners_up) < 2:  # a lone runner-up may be the same person under another name
        return threshold
    expected = [calibration.score_passed_at((place + 0.7) / n_speakers) for place in range(len(runners_up))]
    crowding: float = median_low((runners_up - expected).tolist())
    return threshold + max(0.0, crowding - _CROWDING_ALLOWED)


def is_close_call(scores: Floats, threshold: float) -> bool:
    """Whether rescoring could change who comes first, or whether they are named."""
    second, first = np.sort(np.append(scores, -np.inf))[-2:]
    lead_needed = _TOO_CLOSE if first > threshold and second > threshold - _RESCORING_REACH else 0
    return bool(min(abs(first - threshold), first - second - lead_needed) < _RESCORING_REACH)


def reason_to_withhold(scores: Floats, threshold: float) -> Reason | None:
    """Why the first of `scores` should not be named, if there is a reason."""
    if scores[0] < threshold:
        return "below_threshold"
    return "ambiguous" if (scores[1:] >= max(threshold, scores[0] - _TOO_CLOSE)).any() else None


def probabilities(scores: Floats, n_speakers: int, *, closed_set: bool) -> Floats:
    """Posteriors. A stranger is as likely as all the enrolled together, or in a closed set impossible."""
    stranger = -np.inf if closed_set else np.log(n_speakers)
    return np.exp(scores - np.logaddexp.reduce(np.append(scores, stranger)))
