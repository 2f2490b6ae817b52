"""The commands and options that the user docs name exist."""

import re
import shlex

import click
import pytest

from tests.docs.pages import USER_PAGES, blocks, prose, spans
from tests.harness import main

_OURS = re.compile(
    r"(?:^|\| |\$\(|sudo |=\S+ |/bin/)arrivals |docker compose run .*? migrate |^scripts/(?=up\b)"
)
_LOOKS_LIKE_A_COMMAND = re.compile(r"[a-z][a-z-]* [-\[A-Za-z]")
# Inline code that reads like one of our commands and is not.
_FOREIGN = ("curl ", "docker ", "pip ", "python ", "uv ", "wg ", "board workouts", "costs erase", "--scale")  # fmt: skip
# Pages name the options of these without naming the command.
_TAKEN_FOR_GRANTED = [["up"], ["feed", "add"]]


def resolve(words):
    """The command that the first words name, and the remaining words."""
    command = main
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.get_command(click.Context(command), words[0])
        assert command, f"there is no command {words[0]!r} in: {' '.join(words)}"
        words = words[1:]
    return command, words


def family(command):
    yield command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from family(command.get_command(context, name))


def offers(command, option, value):
    for parameter in command.get_params(click.Context(command)):
        if option in parameter.opts + parameter.secondary_opts:
            is_word = re.fullmatch("[a-z]+", value)
            return not is_word or value in getattr(parameter.type, "choices", [value])
    return False


def options(text):
    """Each option, with the word after it."""
    return re.findall(r"(--[a-z][\w-]*)(?: (\w\S*))?", text)


def arguments(text):
    """What the text gives to `arrivals`, if it calls it."""
    if not (call := _OURS.search(text)):
        return None
    rest = text[call.end() :].replace("\\\n", "").removesuffix(')"')
    return shlex.split(re.split(r" > |\n", rest)[0], comments=True)


def command_lines(page):
    steps = [step for block in blocks(page, "sh") + blocks(page, "console") for step in block.steps]
    return list(filter(None, map(arguments, steps)))


@pytest.mark.parametrize(
    "words",
    [words for page in USER_PAGES for words in command_lines(page)],
    ids=lambda words: words[0],
)
def test_a_blocks_command_line_parses(words):
    command, rest = resolve(words)
    assert not isinstance(command, click.Group)
    values, extra, _ = command.make_parser(click.Context(command)).parse_args(rest)
    given = {
        name for name, value in values.items() if value and isinstance(value, str | tuple | list)
    }
    assert (extra, {each.name for each in command.params if each.required} - given) == ([], set())


@pytest.mark.parametrize("page", USER_PAGES)
def test_inline_commands_and_options_exist(page):
    """An option that stands alone must belong to one of the commands that its page names."""
    inline = [each for each in spans(prose(page)) if not each.startswith(_FOREIGN)]
    named = [resolve(words)[0] for words in _TAKEN_FOR_GRANTED + command_lines(page)]
    unknown, alone = [], []
    for span in inline:
        words = arguments(span)
        if not words and (_LOOKS_LIKE_A_COMMAND.match(span) or span in main.list_commands(None)):
            words = span.split()
        if words:
            named.append(command := resolve(words)[0])
            unknown += [
                (span, option)
                for option, value in options(span)
                if not offers(command, option, value)
            ]
        elif span.startswith("--"):
            alone += options(span)
    commands = [each for command in named for each in family(command)]
    unknown += [each for each in alone if not any(offers(command, *each) for command in commands)]
    assert unknown == []


def test_every_command_takes_json():
    leaves = [each for each in family(main) if not isinstance(each, click.Group)]
    assert [each.name for each in leaves if not offers(each, "--json", "")] == []
