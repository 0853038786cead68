"""Commands that install a package, or fetch one and run it."""

from collections.abc import Sequence

from skillgate.analysis.extract.cursor import Cursor
from skillgate.analysis.extract.kinds import hosts, packages
from skillgate.analysis.extract.knowledge import groups, words
from skillgate.analysis.extract.uses import UNPINNED, Use
from skillgate.core.regex import regex

_NAMING_OPTIONS = ("--from", "--package", "--spec")
_REPOSITORY = regex(r"^https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git|/.*)?$")
_CHART_NAME = regex(r"\w[\w.-]*")


def read(name: str, arguments: Sequence[str], cursor: Cursor) -> None:
    for length in (3, 2, 1, 0):
        key, rest = ":".join([name, *arguments[:length]]), arguments[length:]
        if ecosystem := groups("packages.installers").get(key):
            return _install(ecosystem, rest, cursor)
        if ecosystem := groups("packages.runners").get(key):
            return _fetch_and_run(ecosystem, rest, cursor)
        if key in words("packages.initialisers"):
            return _initialise(rest, cursor)
        if key in words("packages.chart_commands"):
            return _install_chart(rest, cursor)
        if key == "uv:run":
            return _add_extras(_split(rest, first=True)[1], cursor)
        if key in ("go:run", "deno:run"):
            return _run_remote(rest, cursor)
    if arguments[:1] in (["install"], ["add"]):  # by any tool, if the registry is spelt out
        _run_remote([word for word in arguments if word.startswith("npm:")], cursor)
    return None


def _install(ecosystem: str, arguments: Sequence[str], cursor: Cursor) -> None:
    operands, options = _split(arguments)
    index = _index(options, cursor)
    if ecosystem in words("packages.extensions"):
        # What follows names a part of it, or the agent that gets it.
        operands = [_REPOSITORY.sub(r"\1", operand) for operand in operands[:1]]
    for operand in operands:
        packages.require(ecosystem, operand, Use.INSTALL, cursor, index)


def _fetch_and_run(ecosystem: str, arguments: Sequence[str], cursor: Cursor) -> None:
    if ecosystem == "docker":
        operands, _ = _split(arguments, words("packages.container_valued_options"), first=True)
        for image in operands:
            packages.require(ecosystem, image, Use.RUN, cursor)
        return
    operands, options = _split(arguments, first=True)
    naming = (*_NAMING_OPTIONS, "-p") if ecosystem == "npm" else _NAMING_OPTIONS
    named = [value for option, value in options if option in naming]
    for specifier in named or operands:
        packages.require(ecosystem, specifier, Use.RUN, cursor, _index(options, cursor))
    _add_extras(options, cursor)
    for program in operands:  # which may be an installer itself
        read(program.partition("@")[0], arguments[arguments.index(program) + 1 :], cursor)


def _install_chart(arguments: Sequence[str], cursor: Cursor) -> None:
    operands, options = _split(arguments, words("packages.chart_valued_options"))
    given = dict(options)
    for chart in operands[:2][-1:]:  # after the release's name, if there is one
        source, _, name = chart.rpartition("/")
        if hosts.is_url(source := given.get("--repo", source)):
            hosts.reach_if_known(source, Use.FETCH, cursor)
        elif not _CHART_NAME.fullmatch(source) or source in words("packages.chart_folders"):
            continue
        if _CHART_NAME.fullmatch(name):
            version = given.get("--version", UNPINNED)
            packages.declare("helm", name, f"{version} from {source}", Use.INSTALL, cursor)


def _initialise(arguments: Sequence[str], cursor: Cursor) -> None:
    for name in _split(arguments, first=True)[0]:
        scope, slash, rest = name.rpartition("/")
        if rest.startswith("@"):
            scope, at, version = rest[1:].partition("@")
            packages.require("npm", f"@{scope}/create{at}{version}", Use.RUN, cursor)
        else:
            packages.require("npm", f"{scope}{slash}create-{rest}", Use.RUN, cursor)


def _add_extras(options: list[tuple[str, str]], cursor: Cursor) -> None:
    for option, value in options:
        if option == "--with":
            for specifier in [value] if set(value) & set("<>[") else value.split(","):
                packages.require("pypi", specifier, Use.INSTALL, cursor)


def _run_remote(arguments: Sequence[str], cursor: Cursor) -> None:
    for target in _split(arguments, frozenset(), first=True)[0]:
        if target.startswith(("npm:", "jsr:")):
            packages.require(target[:3], target[4:], Use.RUN, cursor)
        elif hosts.is_url(target):
            hosts.reach(target, Use.FETCH, cursor)
        elif "@" in target:
            packages.require("go", target, Use.RUN, cursor)


def _index(options: list[tuple[str, str]], cursor: Cursor) -> str:
    urls = [url for option, url in options if option in words("packages.index_options")]
    return " ".join(url for url in urls if hosts.reach_if_known(url, Use.FETCH, cursor))


def _split(
    arguments: Sequence[str], valued: frozenset[str] | None = None, *, first: bool = False
) -> tuple[list[str], list[tuple[str, str]]]:
    """Separate operands from options and their values. With `first`, stop at one operand."""
    operands, options = [], []
    valued = words("packages.valued_options") if valued is None else valued
    valued |= {"--with", *_NAMING_OPTIONS} | words("packages.index_options") - {"-i", "-f"}
    remaining = enumerate(arguments)
    for position, argument in remaining:
        if not argument.startswith("-"):
            operands.append(argument)
            if first:
                break
            continue
        option, has_value, value = argument.partition("=")
        following = "".join(arguments[position + 1 : position + 2])
        takes_url = option in ("-i", "-f") and hosts.is_url(following)
        if not has_value and (option in valued or takes_url):
            value = next(remaining, (0, ""))[1]
        options.append((option, value))
    return operands, options
