from dataclasses import dataclass, field, replace

from penalize_cli.data.datatype import datatype


def pair_class(decorator):
    @decorator
    class Pair:
        first: int
        second: tuple = ()
        cache: object = field(default=None, compare=False, repr=False)

    return Pair


def test_it_compares_hashes_and_prints_as_a_frozen_dataclass_does():
    def behaviour(pair):
        one = pair(1, (2,))
        others = [pair(1, (2,), "cached"), replace(one, first=2), (1, (2,)), None]
        return [one == other for other in others], hash(one), hash(others[0]), repr(one)

    assert behaviour(pair_class(datatype)) == behaviour(pair_class(dataclass(frozen=True)))
