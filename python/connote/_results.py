"""Predictions, as the server's JSON has them, and how a notebook shows them."""

from typing import Any

MOST_ROWS_SHOWN = 50
MOST_CHARACTERS_SHOWN = 2000


class Prediction(dict[str, Any]):
    """`status`, and if that is `"ok"`, an answer under each head's name.

    An answer has `label` and `confidence`, or `labels`, or `value`; `scores`; and from `explain`, `evidence`.
    """

    text: str

    def _repr_html_(self) -> str:
        return Predictions([self])._repr_html_()


class Predictions(list[Prediction]):
    """One for each text, in order."""

    def _repr_html_(self) -> str:
        from html import escape

        shown = self[:MOST_ROWS_SHOWN]
        heads = dict.fromkeys(head for row in shown for head in row if head != "status")
        rows = [["<th>text</th>", *(f"<th>{escape(head)}</th>" for head in heads)]]
        for row in shown:
            answers = [_verdict(row[head]) if head in row else row["status"] for head in heads] or [row["status"]]
            # A notebook would read the text between two dollar signs as mathematics.
            text = f'<td class="tex2jax_ignore mathjax_ignore" style="text-align: left">{_marked(row)}</td>'
            rows.append([text, *(f"<td>{escape(answer)}</td>" for answer in answers)])
        rest = f"<p>and {len(self) - len(shown):,} more</p>" if len(self) > len(shown) else ""
        return "<table>" + "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows) + "</table>" + rest


def _verdict(answer: dict[str, Any]) -> str:
    if "label" in answer:
        verdict = f"{answer['label']} {answer['confidence']:.2f}"
    else:
        verdict = ", ".join(answer["labels"]) if "labels" in answer else str(answer["value"])
    words = ", ".join(word["word"] for word in answer.get("evidence", []))
    return f"{verdict} ({words})" if words else verdict


def _marked(row: Prediction) -> str:
    from html import escape

    answers = [answer for head, answer in row.items() if head != "status"]
    spans = sorted({(word["start"], word["end"]) for answer in answers for word in answer.get("evidence", [])})
    text, parts, done = row.text[:MOST_CHARACTERS_SHOWN], [], 0
    for start, end in spans:
        if done <= start and end <= len(text):
            parts += [escape(text[done:start]), f"<mark>{escape(text[start:end])}</mark>"]
            done = end
    return "".join([*parts, escape(text[done:]), "…" * (len(row.text) > len(text))])
