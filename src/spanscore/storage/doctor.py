"""The commands' own queries. They run as a user's would, with or without a server."""

TOTALS = """SELECT (SELECT count(*) FROM private.spans), (SELECT count(*) FROM logs),
    (SELECT count(*) FROM traces), count(*) FILTER (status = 'scored'),
    count(*) FILTER (status = 'skipped'), count(*) FILTER (status = 'failed') FROM scores"""
_LATE_SECONDS = 120


def queries(hours: float | None) -> dict[str, str]:
    """For `spanscore doctor`. Each row starts with a service."""
    since = "'-infinity'" if hours is None else f"now() - to_seconds({hours * 3600:f})"
    is_recent = f"greatest(start_time, to_timestamp(arrived_at)) >= {since}"
    ids = f"SELECT trace_id FROM private.traces WHERE {is_recent}"
    traces = "(FROM traces)" if hours is None else f"(FROM traces WHERE trace_id IN ({ids}))"
    scored = f"{traces} t JOIN scores s USING (trace_id) WHERE source <> 'human'"
    return {
        "spans": f"""SELECT service, count(*) FROM private.spans
            WHERE {is_recent} GROUP BY 1""",
        "late": f"""SELECT service, count(*), median(lag) FROM (
                SELECT service, arrived_at - end_ns / 1e9 AS lag FROM private.traces
                WHERE {is_recent} AND experiment_id IS NULL
            ) WHERE lag > {_LATE_SECONDS} GROUP BY 1""",
        "traces": f"SELECT service, count(*), count(error) FROM {traces} GROUP BY 1",
        "conventions": f"""SELECT service, convention, count(*) AS n
            FROM {traces}, unnest(conventions) c(convention) GROUP BY ALL ORDER BY n DESC, 2""",
        "notes": f"""SELECT service, note, count(*) AS n
            FROM {traces}, unnest(list_append(notes, error)) c(note) WHERE note IS NOT NULL
            GROUP BY 1, 2 QUALIFY row_number() OVER (PARTITION BY service ORDER BY n DESC) <= 8
            ORDER BY n DESC, 2""",
        "scores": f"""SELECT service, s.name, count_if(s.status = 'scored'), avg(score),
                count(*) FILTER (s.status = 'scored' AND uncertain),
                count_if(s.status = 'skipped'), count_if(s.status = 'failed')
            FROM {scored} GROUP BY ALL ORDER BY 2""",
        "waiting": f"""SELECT service, p.name, count(*) FROM {traces} JOIN private.pending p
            USING (trace_id) WHERE parked_at IS NULL GROUP BY ALL ORDER BY 2""",
        "reasons": f"""SELECT service, s.name, s.status, explanation, count(*) AS n
            FROM {scored} AND s.status <> 'scored' GROUP BY 1, 2, 3, 4
            QUALIFY row_number() OVER (PARTITION BY service, s.name, s.status ORDER BY n DESC) <= 3
            ORDER BY n DESC, 2""",
        "rejections": f"""SELECT service, signal, reason, count(*) AS n FROM rejections
            WHERE received_at >= {since} GROUP BY ALL ORDER BY n DESC LIMIT 100""",
    }
