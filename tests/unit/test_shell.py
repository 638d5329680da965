"""Command lines are read as a shell would read them."""

import pytest

from saltext.reconcile.policy.shell import MAX_COMMAND, read_command


@pytest.mark.parametrize(
    "line",
    [
        "rsync -a src",
        "  /usr/bin/rsync\t-a src;\n",
        "rsync -a \\\n src # a | comment",
        "'rsync' \"-a\" s\\rc",
        "A=1 B='x y' rsync -a src",
        "sudo -n -u backup -- rsync -a src",
        "sudo -Hu backup rsync -a src",
        "sudo -uroot rsync -a src",
        "/usr/bin/env -i -u HOME A=1 rsync -a src",
        "nice -n 5 ionice -c3 timeout -k 5 1h nohup rsync -a src",
        "rsync -a src >log 2>&1 </dev/null",
        "bash -lc 'exec rsync -a src'",
        "bash -eo pipefail -c 'rsync -a src'",
        "su - backup -c 'rsync -a src'",
        r'"C:\Program Files\cw\RSYNC.EXE" -a src',
        r"& 'C:\cw\rsync.exe' -a src".replace("'", '"'),
        r"cmd.exe /s /c C:\cw\rsync.bat -a src",
        'cmd /c "rsync -a src"',
        'start "" /wait rsync.exe -a src',
    ],
)
def test_the_tool_is_found(line):
    command = read_command(line)
    assert (command.tool, command.argv[1:], command.operators) == ("rsync", ("-a", "src"), ())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("t 'a | b' \"c && d\" e\\;f", ["a | b", "c && d", "e;f"]),
        ("t $(a | b) `c; d` <(e | f)", ["$(a | b)", "`c; d`", "<(e | f)"]),
        ("t '' a#b", ["", "a#b"]),
        (r"t C:\a\ D:\b^ c", ["C:\\a\\", r"D:\b c"]),
        (r"t \\nas\share", [r"\\nas\share"]),
    ],
)
def test_words(line, words):
    assert read_command(line).argv == ("t", *words)


@pytest.mark.parametrize(
    "line",
    [
        *(f"t a {operator} u" for operator in ("|", "|&", "||", "&&", ";", "&", "\n")),
        "t &",
        "(t)",
        "! t",
        "sh -c 't | u'",
        "bash -o pipefail -c 't | u'",
        "bash -ce 't | u'",
        "eval 't; u'",
        'cmd /c "t & u"',
        r"t.exe C:\a & u",
        "t 'open",
        "t $(open",
        "t " + "a" * MAX_COMMAND,
    ],
    ids=lambda line: line[:30],
)
def test_a_line_whose_code_may_be_another_tools_has_no_tool(line):
    command = read_command(line)
    assert (command.tool, command.argv) == ("", ())
    assert command.operators


@pytest.mark.parametrize(
    ("line", "diverted"),
    [("t 2>&1", False), ("t <in", False), ("t >&2", False), ("t 2>/dev/null", True), ("sh -c 't &>log'", True)],
)
def test_output_sent_elsewhere_is_noted(line, diverted):
    assert read_command(line).diverted is diverted
