"""Arrays as a console prints them or a program spells them, turned into plain lines."""

import re

_OPENING = re.compile(r"\s*(?:([^\W\d]\w*) *(?:=|<-) *)?(?:[\w.]*\(\[|c\(|[\[(])[\[( ]*(?=[-+.\d])")
_ONLY_NUMBERS = re.compile(r"[-+.\deEna\s,;\[\]()]*")
_COMMON_FACTOR = re.compile(r"\A\s*(?:\w+ =\s*)? *1\.0+(e[-+]\d+) +\*\s*?\n")
_ANSWER = re.compile(r"\A\s*\w+ =(?= *\r?\n)")


def plain_lines(text: str) -> str:
    """The text itself if it is no such array. Every number stays in its line."""
    if factor := _COMMON_FACTOR.match(text[:200]):
        body = re.sub(r"(?<!\S)-?\d+\.\d+(?!\S)", rf"\g<0>{factor[1]}", text[factor.end() :])
        return "\n" * factor[0].count("\n") + body
    if answer := _ANSWER.match(text[:200]):
        return "\n" * answer[0].count("\n") + text[answer.end() :]
    if not _OPENING.match(text[:200]):
        return text
    lines = []
    for line in text.split("\n"):
        opening = _OPENING.match(line[:200])
        numbers = line[opening.end() :] if opening else line
        # Among other cells, (5.5) is an accountant's negative number.
        if not _ONLY_NUMBERS.fullmatch(numbers) or (
            opening and re.search(r"\)[,;\t ]+\(?[\d.]", numbers)
        ):
            return text
        name = opening[1] if opening and opening[1] else ""
        lines.append(f"{name} {re.sub(r'[][(),;]', ' ', numbers)}".strip())
    return "\n".join(lines) if " " in lines[0] or "[" in text else text
