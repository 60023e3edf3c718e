"""A strict reader of Chrome's trace format. It refuses whatever Perfetto would drop or count as an error."""

import json
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal

NEEDED = {
    "M": {"args"},
    "X": {"tid", "ts", "dur", "cat", "args"},
    "i": {"tid", "ts", "s"},
    "C": {"tid", "ts", "args"},
    "b": {"tid", "ts", "cat", "id2"},
    "e": {"tid", "ts", "cat", "id2"},
    "s": {"tid", "ts", "cat", "id"},
    "f": {"tid", "ts", "cat", "id", "bp"},
}


@dataclass
class Slice:
    name: str
    kind: str
    start: Decimal
    end: Decimal
    args: dict


def require(condition, problem):
    if not condition:
        raise AssertionError(problem)


def without_repeats(pairs):
    require(len(dict(pairs)) == len(pairs), f"a key is repeated in {pairs}")
    return dict(pairs)


class Trace:
    """`tracks` has the slices by (process, track's name); `apart` has those on tracks of their own."""

    def __init__(self, data):
        top = json.loads(
            data.decode(),
            parse_float=Decimal,
            parse_constant=lambda word: require(False, f"{word} is no JSON"),
            object_pairs_hook=without_repeats,
        )
        events = defaultdict(list)
        for event in top["traceEvents"]:
            require(NEEDED[event["ph"]] | {"name", "pid"} <= event.keys(), f"a member is missing in {event}")
            require(event.get("ts", 0) >= 0 and event.get("dur", 0) >= 0, f"a time is negative in {event}")
            require(max(event["pid"], event.get("tid", 0)) < 2**31, f"a number is too large in {event}")
            events[event["ph"]].append(event)

        names = {(each["pid"], each.get("tid")): each["args"]["name"] for each in events["M"]}
        require(len(names) == len(events["M"]), "a track is named twice")
        self.processes = [name for (_, track), name in names.items() if track is None]
        self.tracks = defaultdict(list)
        for each in sorted(events["X"], key=lambda each: (each["ts"], -each["dur"])):
            own = Slice(each["name"], each["cat"], each["ts"], each["ts"] + each["dur"], each["args"])
            self.tracks[each["pid"], names[each["pid"], each["tid"]]].append(own)
        for slices in self.tracks.values():
            self.check_nesting(slices)

        self.apart = [
            Slice(first["name"], first["cat"], first["ts"], last["ts"], first["args"])
            for first, last in self.pairs(events["b"], events["e"], lambda each: (each["pid"], each["id2"]["local"]))
        ]
        self.arrows = self.pairs(events["s"], events["f"], lambda each: each["id"])
        for end in events["s"] + events["f"]:
            track = self.tracks[end["pid"], names[end["pid"], end["tid"]]]
            require(any(each.start <= end["ts"] < each.end for each in track), f"no slice holds {end}")
        self.counters = defaultdict(list)
        for each in events["C"]:
            require(all(isinstance(value, int) for value in each["args"].values()), f"no number in {each}")
            self.counters[each["name"]].append(each["args"])

    @staticmethod
    def check_nesting(slices):
        around = []
        for each in slices:
            while around and around[-1].end <= each.start:
                around.pop()
            require(not around or each.end <= around[-1].end, f"{each} overlaps {around[-1:]}")
            around.append(each)

    @staticmethod
    def pairs(starts, ends, key):
        by_key = {key(each): each for each in ends}
        require(sorted(map(key, starts)) == sorted(by_key) and len(by_key) == len(ends), "events do not pair up")
        require(all(each["ts"] <= by_key[key(each)]["ts"] for each in starts), "an end comes before its start")
        return [(each, by_key[key(each)]) for each in starts]
