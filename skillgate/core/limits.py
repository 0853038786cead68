"""Bounds on what is read into memory. Past one, a file is hashed and named as not analysed."""

MEBIBYTE = 1024 * 1024

FILE_BYTES = 16 * MEBIBYTE
FILE_LINES = 200_000
UNIT_BYTES = 128 * MEBIBYTE
HELD_BYTES = 2 * MEBIBYTE  # of all units together; the rest waits in a temporary file
UNIT_LINES = 600_000  # of changed files, on both sides together
UNIT_TEXT_BYTES = 32 * MEBIBYTE  # likewise
PATCH_BYTES = 128 * MEBIBYTE
SETTINGS_BYTES = 4 * MEBIBYTE
SETTINGS_NODES = 200_000  # of one YAML file, with its aliases written out
FOLDER_DEPTH = 200
LINK_HOPS = 40

# An archive past one of these is refused whole: it cannot be hashed without being expanded.
ARCHIVE_BYTES = 128 * MEBIBYTE
ARCHIVE_EXPANDED_BYTES = 256 * MEBIBYTE
ARCHIVE_MEMBERS = 50_000

# What a lock file names. The content of one entry is bounded as an archive is.
LOCK_ENTRIES = 20_000
FETCH_BYTES = 512 * MEBIBYTE  # of one commit of a repository, as Git packs it
PINS_FETCHED = 100  # of one change
FETCH_SECONDS = 120

# Pairing a removal with an addition compares each with each, so it stops at this many pairs.
RENAME_COMPARISONS = 40_000
# How far back `sign` looks for the content that a reviewer last signed.
HISTORY_COMMITS = 500
# How many of the base's changes to a unit are searched for the version that an edit was signed on.
MOVED_BASE_COMMITS = 50

# Hermes keeps 2,200 characters of memory in all by default.
MEMORY_ENTRY_CHARACTERS = 50_000
MEMORY_ENTRIES = 1_000

# Word-level marks and syntax colour only help the eye, so a report stops adding them after this.
WORD_MARK_STEPS = 20_000_000  # characters read and pairs of words compared
COLOURED_CHARACTERS = 2 * MEBIBYTE
COLOUR_SECONDS = 10  # of processor time, which only text that is crafted against a lexer comes near
HIGHLIGHT_FILE_BYTES = MEBIBYTE // 4
UNCHANGED_CHARACTERS = 4 * MEBIBYTE  # that one HTML report keeps folded around its edits
# GitHub refuses a comment of over 65,536 characters. The rest is room for whoever posts it.
MARKDOWN_BYTES = 64_000

# Larger code is searched as raw text, and named as not fully analysed.
PARSED_CHARACTERS = MEBIBYTE
GRAMMAR_BYTES = MEBIBYTE // 2  # tree-sitter can take a thousand times the size of its input
SHELL_PIPES = 4000  # a syntax error in a long pipeline takes quadratic memory
ANALYSIS_SECONDS = 10  # of processor time, for one file
ANALYSIS_UNIT_SECONDS = 15  # for all the files of one unit, which are read smallest first
# Code in code: `bash -c` in `subprocess.run` in a fence is four deep.
NESTED_LANGUAGES = 8
NESTED_CHARACTERS = 8 * MEBIBYTE
DATA_DEPTH = 100
VALUE_CHARACTERS = 16_384  # of a string built from constants
LOOKAHEAD_CHARACTERS = 65_536
SNIPPET_CHARACTERS = 240
OBSERVATIONS = 200_000  # in one file
LOCATIONS = 10  # shown for one capability

# A trace unpacks backups this deep, and this much of each. Beyond that, it says unknown.
TRACE_ARCHIVE_DEPTH = 4
TRACE_UNPACKED_BYTES = 1024 * MEBIBYTE
# The scanners read a file up to this size, and name a larger one as not analysed.
SCAN_BYTES = 2 * MEBIBYTE
SCAN_UNIT_BYTES = 16 * MEBIBYTE
SCAN_UNIT_LINES = 400_000
SCAN_UNIT_SCRIPTS = 2_000  # semgrep takes some milliseconds for even the smallest
SCAN_UNIT_PASSAGES = 500_000  # sentences and lines of code
PATTERN_SECONDS = 10  # of processor time for one unit, which only crafted text comes near
# What archives and encoded text may expand to in one unit, and how deep they may nest.
NESTED_BYTES = 32 * MEBIBYTE
NESTED_TEXTS = 2_000
NESTED_DEPTH = 3
FINDING_LOCATIONS = 20
FINDINGS_A_RULE = 25
BANDIT_BYTES = MEBIBYTE // 2
BANDIT_SECONDS = 10  # of processor time for one side of a unit
SPLIT_CHARACTERS = 2 * MEBIBYTE  # of Python scripts in a batch; semgrep gets the rest whole
SEMGREP_SECONDS = 20  # of processor time for a batch, and more for each script and its size
SEMGREP_SCRIPT_SECONDS = 10  # likewise, for a script that is tried again alone
# Units are reviewed in batches of about this much changed text, to bound the memory of a run.
BATCH_BYTES = 3 * MEBIBYTE // 2
SINGLE_BATCH_BYTES = 6 * MEBIBYTE  # A run with no more than this has only one.

# What one run may cost at the user's own model.
READER_REQUESTS = 60
READER_CHARACTERS = 10_000  # of a diff in one request, which a context of 4,096 tokens holds
READER_REPLY_TOKENS = 2_000  # a reasoning model spends most of them before it answers
READER_REPLY_BYTES = 16 * MEBIBYTE  # of all that a server or a program says
READER_SECONDS = 120

# The review server.
REQUEST_BYTES = MEBIBYTE // 4
REQUESTS_A_MINUTE = 600
STRANGERS_REQUESTS_A_MINUTE = 120  # to sign in or enrol
CHALLENGE_SECONDS = 300
INVITATION_SECONDS = 86_400
SESSION_SECONDS = 7 * 86_400
REMEMBERED_SECONDS = 90 * 86_400  # what a reviewer last saw, and an enrolment that waits
