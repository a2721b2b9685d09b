"""Rules about inputs as a whole, which no format owns."""

from profrepair.findings import Rule, Severity

LINK_NOT_FOLLOWED = Rule(
    name="link-not-followed",
    severity=Severity.NOTE,
    summary="A link leads out of the folder, or in a loop",
    explanation="A walk follows links to files, but not links to folders: `fix` would otherwise change files far "
    "from the folder that it was given. A link to a folder that is walked anyway passes in silence.",
    effect="",
    remedy="To check what is behind a link, name it on the command line.",
)
