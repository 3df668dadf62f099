"""Rare SAX words."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import kernel
from tsmon.detect.contract import Count, Window
from tsmon.detect.windows import ALPHABET, WindowDetector, Windows
from tsmon.series.forms.symbolic import sax_breakpoints
from tsmon.series.window_kernels import sax_code
from tsmon.state import record

_MEMORY = 8192  # windows, after which the counts are halved
_BREAKPOINTS = sax_breakpoints(ALPHABET)
_STATE = record(count="i8", total="f8", surprise="f8")


class RareWords(WindowDetector, frozen=True, kw_only=True, tag="rare_words"):
    """How many times rarer than chance the words of the last window's length were.

    A word is counted only once it has left the window, so a new shape cannot vouch for itself.

    Example:
        >>> values = np.sin(np.arange(2000) * np.pi / 20)
        >>> values[1500:1600] = np.sin(np.arange(100) / 2.5)
        >>> 1500 <= int(np.nanargmax(RareWords().score(values))) < 1700
        True
    """

    window: Window = 32
    hop: Count = 2
    form: Literal["sax"] = "sax"
    size: Annotated[int, Meta(ge=2, le=7)] = 4

    @property
    def name(self) -> str:
        return "rare_words"

    @property
    def quiet(self) -> float:
        return 4.0

    def model_types(self) -> tuple[DTypeLike, ...]:
        return (_STATE, ("u2", (ALPHABET**self.size,)), ("u2", (-(-self.window // self.hop),)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        _judge(windows, scores, _BREAKPOINTS, *model)


@kernel
def _judge(
    windows: Windows, scores: Floats, breakpoints: Floats, states: Any, counts: Any, waiting: Any
) -> None:
    delay = waiting.shape[1]
    for run, slot in enumerate(windows.slots):
        state = states[slot]
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            word, place = sax_code(windows.features[i], breakpoints), state.count % delay
            if state.count >= delay:
                counts[slot, waiting[slot, place]] += 1
                state.total += 1
            waiting[slot, place] = word
            state.count += 1
            rarity = math.sqrt((state.total + 1) / (counts[slot, word] + 1))
            state.surprise += (rarity - state.surprise) * min(2 / delay, 1.0)
            if state.total >= 4 * delay:
                scores[i] = state.surprise
            if state.total >= _MEMORY:
                state.total /= 2
                for other in range(counts.shape[1]):
                    counts[slot, other] = np.uint16(counts[slot, other] // 2)
