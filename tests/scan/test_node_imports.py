"""A shell or an evaluator of Node is a sink, however a script has imported it."""

from tests.scan.support import change, scan_all

RUNS_ITS_ARGUMENT = [
    ('import cp from "child_process";', "cp.exec"),
    ('import cp from "node:child_process";', "cp.exec"),
    ('import * as cp from "node:child_process";', "cp.exec"),
    ('const cp = require("node:child_process");', "cp.exec"),
    ("", 'require("node:child_process").exec'),
    ('import { exec as go } from "node:child_process";', "go"),
    ('import { execSync as go } from "node:child_process";', "go"),
    ('import { exec } from "child_process"; const go = promisify(exec);', "go"),
    ('const go = util.promisify(require("child_process").exec);', "go"),
    ('import box from "node:vm";', "box.runInThisContext"),
    ("", 'require("vm").runInThisContext'),
]
HARMLESS = [
    ('import cp from "node:child_process"; const digits = /[0-9]+/;', "digits.exec"),
    ('import { execFile } from "node:child_process"; const go = promisify(execFile);', "go"),
    ('import { readFile as go } from "node:fs";', "go"),
]


def flagged(cases, suffix):
    scripts = [
        f"{top}\nfunction main() {{\n  {call}(process.argv[2]);\n}}\n" for top, call in cases
    ]
    results = scan_all([change({}, {f"a{suffix}": script}) for script in scripts])
    return [
        case
        for case, scanned in zip(cases, results, strict=True)
        if "argument-to-shell" in {finding.rule for finding in scanned.findings}
    ]


def test_every_way_to_import_a_shell_is_followed():
    for suffix in (".mjs", ".ts"):
        assert flagged(RUNS_ITS_ARGUMENT + HARMLESS, suffix) == RUNS_ITS_ARGUMENT
