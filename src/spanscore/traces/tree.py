"""Parents and children among a trace's spans, which may be missing or even circular."""

from collections.abc import Callable, Iterator

from spanscore.traces.model import Span


class Tree:
    def __init__(self, spans: list[Span]) -> None:
        by_id = {span.span_id: span for span in spans}
        children: dict[str, list[Span]] = {}
        tops = []
        for span in spans:
            if span.parent_span_id in by_id:
                children.setdefault(span.parent_span_id or "", []).append(span)
            else:
                tops.append(span)
        self.root = next((s for s in tops if not s.parent_span_id), None) or max(
            tops or spans, key=lambda span: span.end_ns - span.start_ns
        )
        # Only links that lead to a top are kept, so every walk upwards ends.
        self._parents: dict[str, Span] = {}
        while tops:
            parent = tops.pop()
            for child in children.get(parent.span_id, ()):
                self._parents[child.span_id] = parent
                tops.append(child)

    def ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first."""
        while parent := self._parents.get(span.span_id):
            yield parent
            span = parent

    def nearest(self, span: Span, test: Callable[[Span], object]) -> Span | None:
        return next(filter(test, self.ancestors(span)), None)
