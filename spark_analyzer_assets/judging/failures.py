"""Words a failure for a message."""

import re


def error_kind(message: str) -> str:
    """The error's class alone. Its text can quote the data or the query, which stay out of messages."""
    names = re.findall(r"\b\w+(?:Exception|Error|Failure)\b|FetchFailed|Resubmitted|\[[A-Z_.]{6,}\]", message)
    code = re.search(r"(?i)(?:code|status):? (\d+)", message)
    if code and code[0] == message:
        return message
    return str(names[-1] if names else "a lost executor or stage") + (f" (exit code {code[1]})" if code else "")
