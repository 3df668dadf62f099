"""Discords among SAX words, each packed into 64 bits so that many can be kept and compared."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from tsmon.arrays import Floats
from tsmon.compiled import inlined, kernel
from tsmon.detect.contract import Count, Window
from tsmon.detect.distance.neighbours import Members
from tsmon.detect.distance.reference import PROTOTYPES, match_prototypes, prefetch_next
from tsmon.detect.windows import ALPHABET, WindowDetector, Windows
from tsmon.series.forms.symbolic import sax_breakpoints

_BREAKPOINTS = sax_breakpoints(ALPHABET)


class NovelWords(WindowDetector, frozen=True, kw_only=True, tag="novel_words"):
    """The root of how many steps of one symbol part this word from the nearest of `members`.

    Args:
        members: How many earlier words are kept to compare with.

    Example:
        >>> values = np.sin(np.arange(2000) * np.pi / 20)
        >>> values[1500:1560] = 0
        >>> 1500 <= int(np.nanargmax(NovelWords().score(values))) < 1700
        True
    """

    window: Window = 80
    hop: Count = 4
    form: Literal["sax"] = "sax"
    size: Annotated[int, Meta(ge=2, le=64 // (ALPHABET - 1))] = 20
    members: Members = 160

    @property
    def name(self) -> str:
        return "novel_words"

    @property
    def quiet(self) -> float:
        return math.sqrt(self.size / 8)

    def model_types(self) -> tuple[DTypeLike, ...]:
        return (PROTOTYPES, ("u8", (self.members,)), ("i4", (self.members,)))

    def judge(self, windows: Windows, scores: Floats, *model: Any) -> None:
        delay = max(self.window // (2 * self.hop), 1)
        _judge(windows, scores, _BREAKPOINTS, delay, np.empty(self.members, np.float32), *model)


@kernel(allocates=False)
def _judge(
    windows: Windows,
    scores: Floats,
    breakpoints: Floats,
    delay: int,
    steps: Any,
    states: Any,
    members: Any,
    uses: Any,
) -> None:
    for run, slot in enumerate(windows.slots):
        state, own, used = states[slot], members[slot], uses[slot]
        prefetch_next(windows, run, members, uses)
        for i in range(windows.bounds[run], windows.bounds[run + 1]):
            # A bit for each breakpoint that a symbol lies above, so unlike bits count the steps.
            word = np.uint64(0)
            for level in windows.features[i]:
                for place in range(ALPHABET - 1):
                    word = word << np.uint64(1) | np.uint64(level > breakpoints[place])
            for j in range(state.members):
                steps[j] = np.int32(_count_bits(own[j] ^ word))
            scores[i], place = match_prototypes(state, used, steps, 1, delay)
            if place >= 0:
                own[place] = word


@inlined
def _count_bits(bits: Any) -> Any:
    """By pairs, fours and bytes. The compiler knows this form, and uses the processor's count."""
    pairs, fours = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits -= bits >> np.uint64(1) & pairs
    bits = (bits & fours) + (bits >> np.uint64(2) & fours)
    bits = bits + (bits >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return bits * np.uint64(0x0101010101010101) >> np.uint64(56)
