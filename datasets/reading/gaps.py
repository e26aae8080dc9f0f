"""The words and codes that stand for a missing value."""

GAPS = (
    *("", "nan", "-nan", "na", "n/a", "n.a.", "<na>", "nat", "null", "-", "--", "?", "#n/a"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!", "\\n", "+nan"),
    *("nan(ind)", "-nan(ind)", "1.#qnan", "-1.#qnan", "1.#ind", "-1.#ind", "\u2013", "\u2014"),
)
NO_READING = (
    r"unavailable|unknown|no ?(data|value|result|sample|signal)|i/o timeout|comm ?fail(ure)?"
    r"|bad (input|data|value|quality)|pt created|scan off|calc failed|not connect(ed)?|-{3,}|\*+"
)
"""What a logger or a historian writes when it has no value, in a channel of any kind."""
STATUS = NO_READING + r"|none|err(or)?.*|bad|fail(ed)?|timeout|offline|invalid|shutdown|ovf|ovr"
STATUS += r"|missing|undefined|nil|n/?[dv]|n\.[dv]\.|-?1[.,]#\w+|[qs]?nan\W.*|\.+"
STATUS += r"|-+[.,]-+|#\pL+[!?]|#n/?a.*|\Wnull\W|n\. ?(a|def)\.?|k\.a\.|ol|over(load|flow|range)"
"""These say nothing of a column's kind: a sensor that was out all day is still one of numbers."""
SENTINELS = (-999.0, -999.25, -999.9, -999.99, -9999.0, -9999.9, -32768.0, -99999.0, -999999.0)
"""Codes for a missing value that need not have occurred in training to be known."""
BAD = r"bad.*|invalid.*|not ?valid|err.*|fail.*|comm.*(fail|err).*|no ?data|not ?connected|false"
OPC_GOOD, OPC_UNCERTAIN = 192, 64
